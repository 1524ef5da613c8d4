// How a job is laid out over its ranks, and what it computes with.
#pragma once

#include <vector>

#include "kernels/runtime/device.hpp"

namespace proa::parallel {

struct LayoutConfig {
  /// The tensor-parallel and pipeline-parallel sizes. The remaining ranks are data-parallel.
  Index tensor = 1;
  Index pipeline = 1;
  /// The first stage of the decoder. With 0, a stage may hold parts of both stacks.
  Index split_rank = 0;
  /// The first block of each stage after the first. If it is empty, the planner chooses.
  std::vector<Index> cuts;
  Index micro_batch = 32;
  bool zero_bubble = false;
  bool shards_optimizer = true;
  /// The memory limit of each rank in GiB, or 0 for no limit.
  double memory_limit = 0;
  /// The mean lengths of a source and of a target, in tokens. It is empty if they are not known.
  std::vector<Index> mean_lengths;
};

struct ComputeConfig {
  FastPaths fast_paths;
  /// Whether GPU tensors travel by MPI through host memory, rather than by NCCL.
  bool through_host = false;
  /// Whether to compare the fast kernels with their portable twins at start-up.
  bool check_kernels = false;
};

}  // namespace proa::parallel
