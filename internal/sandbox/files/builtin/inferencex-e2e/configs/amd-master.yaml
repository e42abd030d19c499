# Benchmarks on AMD GPUs. A change here needs an entry in perf-changelog.yaml.

dsv4-fp4-mi355x-vllm-agentic-mtp:
  image: vllm/vllm-openai-rocm:nightly-e9757321527ca1ecd514c07c1418dd2c53da3d19  # no release has the MTP kernels yet
  model: deepseek-ai/DeepSeek-V4-Pro-0813
  model-prefix: dsv4
  precision: fp4
  framework: vllm
  runner: cluster:mi355x-amds
  multinode: false
  srt-recipe-dir: dsv4/vllm/mi355x-fp4-mtp
  scenarios:
    agentic-coding:
      - search-space:
          # Tensor parallelism alone, for the interactive end of the curve.
          - { tp: 8, spec-decoding: draft_model, kv-offloading: none, srt-recipe: agentic.yaml, conc-list: [1, 4, 8, 16, 32, 40, 48, 56, 64] }
          # From 64 sessions on, the KV cache fits only with DP attention.
          - tp: 8
            dp-attn: true
            router: { name: vllm-router, version: "0.1.14" }
            spec-decoding: draft_model
            kv-offloading: none
            srt-recipe: agentic.yaml
            conc-list: [64, 128, 192]
