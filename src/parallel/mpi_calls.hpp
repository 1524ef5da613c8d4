#pragma once

#include <mpi.h>

#include <algorithm>
#include <cstdint>

#include "parallel/communicator.hpp"
#include "parallel/transfer_queue.hpp"

namespace proa::parallel {

/// The tags of tensors that go from rank to rank, of host bytes that do, and of the ring
/// algorithms.
constexpr int tensor_tag = 0, bytes_tag = 1, ring_tag = 2;

/// It first lets all transfers finish, after which the caller is the only thread that calls MPI.
inline MPI_Comm mpi_of(const Communicator& ranks) {
  TransferQueue::finish_all();
  return MPI_Comm_f2c(ranks.handle());
}

/// Divides `total` items into pieces and calls `transfer(first, count)` on each, since MPI's counts
/// must fit in an int.
template <class Transfer>
void in_pieces(std::int64_t total, const Transfer& transfer) {
  constexpr std::int64_t piece = std::int64_t{1} << 27;
  for (std::int64_t first = 0; first < total; first += piece)
    transfer(first, static_cast<int>(std::min(piece, total - first)));
}

}  // namespace proa::parallel
