# The launcher fills in the image from the master config.
base:
  name: qwen3.5-h200-8k1k
  model:
    path: Qwen/Qwen3.5-397B-A17B-FP8
    precision: fp8
  engine: sglang
  roles:
    agg:
      nodes: 1
      env:
        PYTHONUNBUFFERED: "1"
      args:
        mem-fraction-static: 0.85
