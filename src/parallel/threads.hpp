#pragma once

#include <string>

#include "parallel/communicator.hpp"

namespace proa::parallel {

struct ThreadPlan {
  int threads = 1;
  /// Says how the launcher's binding wastes cores. Empty if it does not.
  std::string warning;
};

/// Chooses the number of threads: OMP_NUM_THREADS if it is set, or else this rank's share of the
/// cores that it may run on. `node` holds the ranks on this node.
ThreadPlan plan_threads(const Communicator& node);

/// A new thread inherits the one core to which OpenMP may have pinned the main thread. This lets
/// the calling thread use all the cores that the rank was launched with.
void unpin_thread();

}  // namespace proa::parallel
