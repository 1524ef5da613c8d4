# A DGX H100 node. Nothing here is measured: `mpirun proa machine` measures your own. The bf16 and
# memory rates follow the estimates of our kernels (`make gpu-estimate`), and the rest are assumed
# shares of NVIDIA's data sheets.
name: H100 SXM 80 GB
memory_gib: 79.2
reserved_gib: 3  # CUDA, cuBLAS and NCCL
peak_tflops_fp32: 67
peak_tflops_bf16: 989
matrix_tflops_fp32: 50  # 75% of 67
matrix_tflops_bf16: 700
attention_tflops_fp32: 1  # it has no fast path
attention_tflops_bf16: 180
memory_gb_s: 2700  # 80% of 3,350
activation_gb_s: 2900  # the fused kernels move fewer bytes than the planner counts
kernel_overhead_us: 3
node_link_gb_s: 360  # 80% of NVLink's 450 each way
node_latency_us: 6
network_gb_s: 45  # 90% of 400 Gb/s InfiniBand, a port for each GPU
network_latency_us: 12
ranks_per_node: 8
overlaps_sums: true
