#pragma once

#include <Kokkos_Core.hpp>
#include <algorithm>
#include <atomic>

#include "kernels/cpu/tile.hpp"
#include "kernels/cpu/vector_level.hpp"
#include "kernels/device.hpp"

namespace proa::cpu {

inline Index thread_count() { return Kokkos::DefaultHostExecutionSpace().concurrency(); }

struct Assignment {
  Index task;
  /// The thread's own memory, and the task that last used it; -1 if none has.
  float* scratch;
  Index previous = -1;
};

/// Calls `body(lanes, given)` for every task.
/// Tasks and cores differ in speed, so threads take the next task as they come free. Tasks must
/// share no output, so that who runs which cannot change the result.
template <class Body>
void for_each_task(const Device& device, const char* label, Index tasks, Index scratch_floats,
                   const Body& body) {
  const Index threads = std::min(thread_count(), tasks);
  const Tensor memory = device.empty(thread_count(), round_up(scratch_floats, line_floats));
  std::atomic<Index> next{threads};
  const auto work = [&](Index thread) {
    for (Assignment given{thread, &tile_of(memory)(thread, 0)}; given.task < tasks;
         given.previous = std::exchange(given.task, next++))
      vectorized([&](auto lanes) { body(lanes, given); });
  };
  if (threads == 1) return work(0);
  Kokkos::parallel_for(label, Kokkos::RangePolicy<Kokkos::DefaultHostExecutionSpace>(0, threads),
                       work);
}

}  // namespace proa::cpu
