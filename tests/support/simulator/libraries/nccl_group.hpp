// Carries out a group of NCCL calls over MPI, and finds the groups that would hang.
//
// Before any data moves, each pair of ranks compares what its two sides have put into the group.
// They must agree exactly. That is a little stricter than NCCL, which needs it for certain when a
// direction is first used, since it then connects on the host before it launches the group.
#pragma once

#include <cuda_runtime_api.h>

#include <optional>
#include <string>
#include <vector>

#include "support/simulator/device_memory.hpp"
#include "support/simulator/half.hpp"

namespace proa::simulator {

/// Any NCCL call, as pieces of one size that go to some ranks and come from some. Ranks go by their
/// numbers in MPI_COMM_WORLD.
struct NcclCall {
  /// In words that are the same on every rank that takes part.
  std::string description;
  /// The ranks that must make a matching call.
  std::vector<int> partners;
  cudaStream_t stream = nullptr;
  std::size_t piece_bytes = 0;

  std::vector<int> targets;
  Address input = 0;
  /// Whether each target gets its own piece of the input, rather than all getting the first.
  bool scatters = false;

  std::vector<int> sources;
  Address output = 0;
  /// Whether the pieces that arrive are summed, rather than stored side by side.
  bool sums = false;
  /// The type of a sum that is not in fp32. As on a ring, each addition is rounded to it.
  std::optional<HalfFormat> half;
};

int world_rank();

void run_nccl_group(std::vector<NcclCall> calls);

}  // namespace proa::simulator
