# The first line of a log that fits a signature decides. Where one line fits
# several, the earlier signature wins, so the specific ones come first.
signatures:
  - name: container-filesystem
    class: infrastructure
    match: 'pyxis: failed to create container filesystem'
  - name: disk-full
    class: infrastructure
    match: 'No space left on device'
  - name: docker-permission
    class: infrastructure
    match: 'permission denied while trying to connect to the [Dd]ocker'
  - name: port-in-use
    class: infrastructure
    match: '\[Errno 98\].*[Aa]ddress already in use|EADDRINUSE'
  - name: node-failure
    class: infrastructure
    match: 'srun: (error: )?Node failure|DUE TO NODE FAILURE'
  - name: runner-lost # also a job that failed with no step, log or runner to show for it
    class: infrastructure
    match: 'runner.* lost communication with the server|runner has received a shutdown signal'
  - name: download-rate-limit
    class: infrastructure
    symptom: true # downloads try again by themselves
    match:
      - '429 Client Error|HTTP (Error )?429'
      - '(huggingface|HfHubHTTPError).*429 Too Many Requests|429 Too Many Requests.*huggingface'
  - name: image-missing
    class: infrastructure
    match: ['(?i)manifest[ _]unknown', '/manifests/\S+ returned error code: 404']
    retries: 1
  - name: docker-refused
    class: infrastructure
    symptom: true
    match: '[Ee]xit(ed with)?( exit)? (code|status):? 125\b'
    retries: 1
  - name: exec-format
    class: infrastructure
    match: '[Ee]xec format error'
  - name: time-limit # also a job that GitHub timed out; the image may be slow
    class: infrastructure
    symptom: true
    match: 'CANCELLED .*DUE TO TIME LIMIT|has exceeded the maximum execution time'
    retries: 1
    bisect: true

  - name: preempted # also a run that was cancelled with nothing wrong in it
    class: preemption
    match: 'DUE TO PREEMPTION'

  - name: unrecognized-flag
    class: drift
    match: 'error: unrecognized arguments: (?P<flags>.*)'
  - name: invalid-choice
    class: drift
    match: 'error: argument (?P<subject>\S+): invalid choice'

  # The budget is too small here, so a lower memory fraction makes it worse.
  - name: kv-cache-too-small
    class: out-of-memory
    match: '_check_enough_kv_cache_memory|No available memory for the cache blocks'
    edits:
      - { op: set, kind: variable, name: VLLM_MEMORY_PROFILER_ESTIMATE_CUDAGRAPHS, value: "0" }
  # The right graph sizes depend on the load of each rank.
  - name: graph-capture-memory
    class: out-of-memory
    match: 'CUDA error: out of memory'
    after: 'capture_end'
  - name: weights-do-not-fit
    class: out-of-memory
    match: &exhausted '(CUDA|HIP)( error:)? out of memory|torch\.(cuda\.)?OutOfMemoryError|HSA_STATUS_ERROR_OUT_OF_RESOURCES'
    after: ', in (create_weights|load_weights|load_model)$'
  - name: static-memory-too-small
    class: out-of-memory
    match: 'Not enough memory\. Please try to increase --mem-fraction-static'
  - name: gpu-memory
    class: out-of-memory
    match: *exhausted
    edits:
      - { op: lower, kind: flag, name: --gpu-memory-utilization, value: "0.05" }
      - { op: lower, kind: flag, name: --mem-fraction-static, value: "0.05" }
    repeats: 1

  - name: sglang-deepgemm
    class: image-bug
    match: &illegal 'CUDA_ERROR_ILLEGAL_ADDRESS|an illegal memory access was encountered'
    after: ['(?i)deep_?gemm', 'sglang/']
    edits:
      - { op: set, kind: variable, name: SGLANG_ENABLE_JIT_DEEPGEMM, value: "0" }
  - name: illegal-address
    class: image-bug
    match: *illegal
  - name: trtllm-batched-gemm
    class: image-bug
    match: 'Error.*trtllm_batched_gemm_runner\.cu'
  - name: sglang-vision-architecture
    class: image-bug
    match: &architecture 'sm_100 <= \S*arch <= \S*sm_110f'
    after: 'sglang/'
    edits:
      - { op: set, kind: flag, name: --mm-attention-backend, value: triton_attn }
  - name: unsupported-architecture
    class: image-bug
    match: *architecture
  - name: indices-not-contiguous
    class: image-bug
    match: 'q2k_indices must be contiguous'
  - name: gpu-fault
    class: image-bug
    match: 'Memory access fault by GPU|HSA_STATUS_ERROR_EXCEPTION'
    retries: 1
  - name: hang
    class: image-bug
    symptom: true # the other ranks wait for one that has crashed
    match: 'Watchdog (caught collective operation )?timeout|RPC call to \w+ timed out'
    retries: 1

  - name: eval-below-threshold
    class: accuracy
    match: 'FAIL: .* = [\d.]+ \(< [\d.]+'

  # About the pull request, not the image.
  - name: changelog
    class: unknown
    match:
      - 'Deletions are not allowed in .*perf-changelog\.yaml'
      - 'has invalid pr-link|or an XXX placeholder'

# What to do about a flag that the server rejects.
flags:
  - { op: remove, name: --disable-log-requests }
  - { op: remove, name: --max-seq-len-to-capture }
  - { op: remove, name: --async-scheduling }
  - { op: rename, name: --cuda-graph-sizes, new-name: --max-cudagraph-capture-size }
  - { op: rename, name: --enable-flashinfer-trtllm-moe, new-name: --moe-runner-backend, value: flashinfer_trtllm }
  - { op: rename, name: --fp8-gemm-runner-backend, new-name: --fp8-gemm-backend }

# Lines that are never a failure, whatever they mention.
ignore:
  - '^\++ ' # the shell's trace
  - '^(\S+ +){0,5}?\[?(INFO|DEBUG|WARNING|WARN|Warning|warning)\b|^##\[(warning|notice|debug)\]|\wWarning: '
  - '\b(raise|except) [\w.(]+|Ignore import error'
  - "pip's dependency resolver"
  - '\bRetrying in \d'
