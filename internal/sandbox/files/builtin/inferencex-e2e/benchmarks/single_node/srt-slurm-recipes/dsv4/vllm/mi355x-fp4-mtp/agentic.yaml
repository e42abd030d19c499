# The launcher fills in the image from the master config.
base:
  name: dsv4-mi355x-agentic
  model:
    path: deepseek-ai/DeepSeek-V4-Pro-0813
    precision: fp4
  engine: vllm
  roles:
    agg:
      nodes: 1
      env:
        VLLM_ROCM_USE_AITER: "1"
      args:
        gpu-memory-utilization: 0.9
