// How a job is laid out over its ranks, and what it computes with.
#pragma once

#include <vector>

#include "kernels/runtime/device.hpp"

namespace proa::parallel {

struct LayoutConfig {
  /// The tensor-parallel and pipeline-parallel sizes. The remaining ranks are data-parallel.
  Index tensor = 1;
  Index pipeline = 1;
  /// How many chunks of the model each stage holds. With several, the schedule is interleaved.
  Index virtual_stages = 1;
  /// The first stage of the decoder. With 0, a stage may hold parts of both stacks.
  Index split_rank = 0;
  /// The first block of each chunk after the first. If it is empty, the planner chooses.
  std::vector<Index> cuts;
  Index micro_batch = 32;
  bool zero_bubble = false;
  /// Whether the data ranks shard the optimiser, as in ZeRO-1, and the gradients too, as in ZeRO-2.
  bool shards_optimizer = true;
  bool shards_gradients = false;
  /// The type in which the data ranks reduce the large gradients.
  DType gradient_type = DType::f32;
  /// The size of the buckets in which gradients and weights travel, or 0 to choose it.
  double bucket_mib = 0;
  /// The memory limit of each rank in GiB, or 0 for no limit.
  double memory_limit = 0;
  /// The mean lengths of a source and of a target, in tokens. It is empty if they are not known.
  std::vector<Index> mean_lengths;

  Index chunks_per_stage() const { return pipeline > 1 ? virtual_stages : 1; }
  /// In bytes of fp32. A collective's latency grows with its ranks, so the default does too.
  double bucket_bytes(Index replicas) const {
    return (bucket_mib > 0 ? bucket_mib : 4 * static_cast<double>(replicas)) * 0x1p20;
  }
};

struct ComputeConfig {
  FastPaths fast_paths;
  /// Whether GPU tensors travel by MPI through host memory, rather than by NCCL.
  bool through_host = false;
  /// Whether a thread keeps transfers over MPI moving while the rank computes.
  bool progress_thread = true;
  /// Whether to compare the fast kernels with their portable twins at start-up.
  bool check_kernels = false;
  /// The peak rate of one rank, or 0 if the deck does not give it.
  double peak_tflops = 0;
};

}  // namespace proa::parallel
