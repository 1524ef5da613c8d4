// How a job is laid out over its ranks, and what it computes with.
#pragma once

#include <vector>

#include "kernels/runtime/device.hpp"

namespace proa::parallel {

struct LayoutConfig {
  Index tensor = 1;
  Index pipeline = 1;
  Index split_rank = 0;
  std::vector<Index> cuts;
  Index micro_batch = 32;
  bool zero_bubble = false;
  bool shards_optimizer = true;
  /// In GiB a rank; 0 for none.
  double memory_limit = 0;
  /// Of a source and a target; empty if they are not known.
  std::vector<Index> mean_lengths;
};

struct ComputeConfig {
  FastPaths fast_paths;
  bool through_host = false;
  bool check_kernels = false;
};

}  // namespace proa::parallel
