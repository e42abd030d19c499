# The launcher fills in the image from the master config.
base:
  schema: 2
  name: qwen3.5-h200-8k1k
  model:
    path: Qwen/Qwen3.5-397B-A17B-FP8
    precision: fp8
  engine:
    type: sglang
  roles:
    agg:
      nodes: 1
      gpus: 8
      args:
        tensor-parallel-size: 8
        ep-size: 8
        mem-fraction-static: 0.85
        chunked-prefill-size: 16384
        disable-radix-cache: true
      env:
        SGLANG_ENABLE_JIT_DEEPGEMM: "1"
        PYTHONUNBUFFERED: "1"
