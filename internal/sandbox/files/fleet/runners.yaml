labels:
  cluster:b200-dgxc: [b200-dgxc_00, b200-dgxc_01, b200-dgxc_02, b200-dgxc_03]
  cluster:b300-nv: [b300-nv_00, b300-nv_01, b300-nv_02, b300-nv_03]
  cluster:gb200-nv: [gb200-nv_00, gb200-nv_01, gb200-nv_02, gb200-nv_03]
  cluster:h100-cw: [h100-cw_00, h100-cw_01, h100-cw_02, h100-cw_03]
  cluster:h200-dgxc: [h200-dgxc_00, h200-dgxc_01, h200-dgxc_02, h200-dgxc_03]
  cluster:mi300x-amds: [mi300x-amds_00, mi300x-amds_01, mi300x-amds_02, mi300x-amds_03]
  cluster:mi325x-amds: [mi325x-amds_00, mi325x-amds_01, mi325x-amds_02, mi325x-amds_03]
  cluster:mi355x-amds: [mi355x-amds_00, mi355x-amds_01, mi355x-amds_02, mi355x-amds_03]

clusters:
  b200-dgxc:
    arch: x86_64
    gpus-per-node: 8
    available-cpu-dram-mib: 2_000_000
  b300-nv:
    arch: x86_64
    gpus-per-node: 8
    available-cpu-dram-mib: 2_000_000
  gb200-nv:
    arch: aarch64
    gpus-per-node: 4
    available-cpu-dram-mib: 900_000
  h100-cw:
    arch: x86_64
    gpus-per-node: 8
    available-cpu-dram-mib: 1_500_000
  h200-dgxc:
    arch: x86_64
    gpus-per-node: 8
    available-cpu-dram-mib: 1_500_000
  mi300x-amds:
    arch: x86_64
    gpus-per-node: 8
    available-cpu-dram-mib: 2_000_000
  mi325x-amds:
    arch: x86_64
    gpus-per-node: 8
    available-cpu-dram-mib: 2_000_000
  mi355x-amds:
    arch: x86_64
    gpus-per-node: 8
    available-cpu-dram-mib: 3_000_000
