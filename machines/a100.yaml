# A DGX A100 node, from NVIDIA's data sheets. The shares of each peak are assumed, not measured:
# `mpirun proa machine` measures your own.
name: A100 SXM 80 GB
memory_gib: 79.2
reserved_gib: 3  # CUDA, cuBLAS and NCCL
peak_tflops_fp32: 19.5
peak_tflops_bf16: 312
matrix_tflops_fp32: 17.6  # 90% of 19.5
matrix_tflops_bf16: 234  # 75% of 312
attention_tflops_fp32: 0.5  # it has no fast path
attention_tflops_bf16: 78  # 25% of 312
memory_gb_s: 1630  # 80% of 2,039
activation_gb_s: 1220  # 60%
kernel_overhead_us: 4
node_link_gb_s: 240  # 80% of NVLink's 300 each way
node_latency_us: 6
network_gb_s: 22.5  # 90% of 200 Gb/s InfiniBand, a port for each GPU
network_latency_us: 12
ranks_per_node: 8
overlaps_sums: true
