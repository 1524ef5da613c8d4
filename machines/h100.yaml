# A DGX H100 node, from NVIDIA's data sheets. The shares of each peak are assumed, not measured:
# `mpirun proa machine` measures your own.
name: H100 SXM 80 GB
memory_gib: 79.2
reserved_gib: 3  # CUDA, cuBLAS and NCCL
matrix_tflops_fp32: 50  # 75% of 67
matrix_tflops_bf16: 643  # 65% of 989
attention_tflops_fp32: 1  # it has no fast path
attention_tflops_bf16: 148  # 15% of 989
memory_gb_s: 2680  # 80% of 3,350
activation_gb_s: 2010  # 60%
kernel_overhead_us: 4
node_link_gb_s: 360  # 80% of NVLink's 450 each way
node_latency_us: 6
network_gb_s: 45  # 90% of 400 Gb/s InfiniBand, a port for each GPU
network_latency_us: 12
ranks_per_node: 8
overlaps_sums: true
