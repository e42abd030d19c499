labels:
  cluster:b200-dgxc: [b200-dgxc_00, b200-dgxc_01]
  cluster:h200-dgxc: [h200-dgxc_00, h200-dgxc_01]
  cluster:mi355x-amds: [mi355x-amds_00, mi355x-amds_01, mi355x-amds_02, mi355x-amds_03]

clusters:
  b200-dgxc:
    arch: x86_64
    gpus-per-node: 8
    available-cpu-dram-mib: 2_000_000
  h200-dgxc:
    arch: x86_64
    gpus-per-node: 8
    available-cpu-dram-mib: 1_500_000
  mi355x-amds:
    arch: x86_64
    gpus-per-node: 8
    available-cpu-dram-mib: 3_000_000
