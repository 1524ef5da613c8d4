#pragma once

#include <Kokkos_Core.hpp>
#include <algorithm>
#include <atomic>
#include <vector>

#include "kernels/cpu/tile.hpp"
#include "kernels/cpu/vector_level.hpp"
#include "kernels/runtime/device.hpp"

namespace proa::cpu {

inline Index thread_count() { return Kokkos::DefaultHostExecutionSpace().concurrency(); }

struct Assignment {
  Index task;
  /// The thread's own memory, and the task that last used it; -1 if none has.
  float* scratch;
  Index previous = -1;
};

/// Calls `body(lanes, assignment)` for every task. A thread starts on its own stretch of them,
/// whose rows it probably has in cache, and then helps the others. Tasks must share no output, so
/// that who runs which cannot change the result.
template <class Body>
void for_each_task(const Device& device, const char* label, Index tasks, Index scratch_floats,
                   const Body& body) {
  struct alignas(64) Counter {
    std::atomic<Index> taken{0};
  };
  const Index threads = std::min(thread_count(), tasks);
  const Tensor memory = device.empty(thread_count(), round_up(scratch_floats, line_floats));
  static std::vector<Counter> counters(thread_count());
  for (Counter& counter : counters) counter.taken.store(0, std::memory_order_relaxed);
  const auto work = [&](Index thread) {
    Assignment given{0, &tile_of(memory)(thread, 0)};
    for (Index visit = 0; visit < threads; ++visit) {
      const Index owner = (thread + visit) % threads, end = tasks * (owner + 1) / threads;
      while ((given.task = tasks * owner / threads + counters[owner].taken++) < end) {
        vectorized([&](auto lanes) { body(lanes, given); });
        given.previous = given.task;
      }
    }
  };
  if (threads == 1) return work(0);
  Kokkos::parallel_for(label, Kokkos::RangePolicy<Kokkos::DefaultHostExecutionSpace>(0, threads),
                       work);
}

}  // namespace proa::cpu
