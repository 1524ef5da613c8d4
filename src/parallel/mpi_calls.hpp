#pragma once

#include <mpi.h>

#include <algorithm>
#include <cstdint>

#include "parallel/communicator.hpp"

namespace proa::parallel {

inline MPI_Comm mpi_of(const Communicator& ranks) { return MPI_Comm_f2c(ranks.handle()); }

/// Divides `total` items into pieces and calls `transfer(first, count)` on each, since MPI's counts
/// must fit in an int.
template <class Transfer>
void in_pieces(std::int64_t total, const Transfer& transfer) {
  constexpr std::int64_t piece = std::int64_t{1} << 27;
  for (std::int64_t first = 0; first < total; first += piece)
    transfer(first, static_cast<int>(std::min(piece, total - first)));
}

}  // namespace proa::parallel
