# The launcher fills in the image from the master config.
base:
  name: kimik3-b200-agentic
  model:
    path: moonshotai/Kimi-K3
    precision: fp4
  engine: vllm
  roles:
    agg:
      nodes: 1
      env:
        PYTHONUNBUFFERED: "1"
      args:
        gpu-memory-utilization: 0.92
