# The launcher fills in the image from the master config.
base:
  schema: 2
  name: kimik3-b200-agentic
  model:
    path: moonshotai/Kimi-K3
    precision: fp4
  engine:
    type: vllm
  roles:
    agg:
      nodes: 1
      gpus: 8
      args:
        trust-remote-code: true
        tensor-parallel-size: 8
        gpu-memory-utilization: 0.92
        enable-prefix-caching: true
      env:
        VLLM_USE_FLASHINFER_MOE_FP4: "1"
        PYTHONUNBUFFERED: "1"
