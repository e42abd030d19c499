- config-keys:
    - qwen3.5-fp8-h200-sglang
  description:
    - "Add Qwen3.5 FP8 on H200 with SGLang." 
  pr-link: https://github.com/nightbump-sandbox/InferenceX/pull/XXX

- config-keys:
    - kimik3-fp4-b200-vllm-agentic
  scenario-type:
    - agentic-coding
  description:
    - "Add Kimi K3 FP4 on B200 with its own vLLM build."
  pr-link: https://github.com/nightbump-sandbox/InferenceX/pull/XXX

- config-keys:
    - dsv4-fp4-mi355x-vllm-agentic-mtp
  scenario-type:
    - agentic-coding
  description:
    - "Add DeepSeek V4 FP4 on MI355X with vLLM and MTP."
    - "Use DP attention from 64 sessions on."
  pr-link: https://github.com/nightbump-sandbox/InferenceX/pull/XXX
