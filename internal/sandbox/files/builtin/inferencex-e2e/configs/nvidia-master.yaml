# Benchmarks on NVIDIA GPUs. A change here needs an entry in perf-changelog.yaml.

qwen3.5-fp8-h200-sglang:
  image: "lmsysorg/sglang:v0.5.17-cu130"
  model: Qwen/Qwen3.5-397B-A17B-FP8
  model-prefix: qwen3.5
  precision: fp8
  framework: sglang
  runner: cluster:h200-dgxc
  multinode: false
  srt-recipe-dir: qwen3.5/sglang/h200-fp8
  scenarios:
    fixed-seq-len:
      - isl: 8192
        osl: 1024
        search-space:
          - { tp: 8, ep: 8, srt-recipe: 8k1k.yaml, conc-start: 4, conc-end: 64 }

# A build made for this model: no general tag can take its place.
kimik3-fp4-b200-vllm-agentic:
  image: vllm/vllm-openai:kimi-k3
  model: moonshotai/Kimi-K3
  model-prefix: kimik3
  precision: fp4
  framework: vllm
  runner: cluster:b200-dgxc
  multinode: false
  srt-recipe-dir: kimik3/vllm/b200-fp4
  scenarios:
    agentic-coding:
      - search-space:
          - { tp: 8, kv-offloading: none, srt-recipe: agentic.yaml, conc-list: [1, 8, 32] }
