# The launcher fills in the image from the master config.
base:
  schema: 2
  name: dsv4-mi355x-agentic
  model:
    path: deepseek-ai/DeepSeek-V4-Pro-0813
    precision: fp4
  engine:
    type: vllm
  roles:
    agg:
      nodes: 1
      gpus: 8
      args:
        served-model-name: deepseek-ai/DeepSeek-V4-Pro-0813
        trust-remote-code: true
        tensor-parallel-size: 8
        gpu-memory-utilization: 0.9
        kv-cache-dtype: fp8
        max-num-seqs: 256
        cuda-graph-sizes: 256  # no larger batch is ever scheduled
        enable-prefix-caching: true
        speculative-config: '{"method": "mtp", "num_speculative_tokens": 3}'
        reasoning-parser: deepseek_v4
      env:
        VLLM_ENGINE_READY_TIMEOUT_S: "3600"
        VLLM_ROCM_USE_AITER: "1"
        VLLM_ROCM_QUICK_REDUCE_QUANTIZATION: INT4
        PYTHONUNBUFFERED: "1"
