// Ring algorithms over MPI, like NCCL's. MPI's own non-blocking collectives cannot add 16-bit
// values, and Open MPI's reduce-scatter allocates a copy of the whole tensor.
#pragma once

#include <vector>

#include "parallel/communicator.hpp"
#include "parallel/transfer_queue.hpp"

namespace proa::parallel {

/// A tensor's values in host memory. The ring divides them evenly into one part for each rank.
struct HostArray {
  std::byte* data;
  Index size;
  DType type;
};

struct Ring {
  MPI_Comm ranks;
  Position place;

  /// These append their steps to `steps`. An all-reduce is one followed by the other.
  void add_reduce_scatter(const std::vector<HostArray>& arrays,
                          std::vector<TransferQueue::Step>& steps) const;
  void add_all_gather(const std::vector<HostArray>& arrays,
                      std::vector<TransferQueue::Step>& steps) const;
};

}  // namespace proa::parallel
