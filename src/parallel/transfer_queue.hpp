// MPI moves data only while some thread is inside an MPI call. So that transfers overlap
// computation, a progress thread polls the queues whenever they are not empty.
//
// One lock keeps that thread and the main one from calling MPI together, so MPI_THREAD_SERIALIZED
// is enough. Many clusters' fast networks are not available under MPI_THREAD_MULTIPLE. Code that
// calls MPI by itself must first call `finish_all`, which `mpi_of` does.
#pragma once

#include <mpi.h>

#include <cstddef>
#include <deque>
#include <functional>
#include <vector>

#include "kernels/runtime/tensor.hpp"

namespace proa::parallel {

/// The transfers of one communicator, as steps that start and finish in order.
class TransferQueue {
 public:
  /// The most steps under way at once. Several are needed to keep a link with latency busy.
  static constexpr Index window = 8;

  /// Either thread may run and destroy these functions, so they must not hold a `Tensor`.
  struct Step {
    /// Makes the non-blocking MPI calls. `scratch` is the step's own until it has finished.
    std::function<void(std::vector<MPI_Request>& requests, std::byte* scratch)> start;
    /// If present, it is called when all the requests are complete.
    std::function<void(const std::byte* scratch)> finish;
    Index scratch_bytes = 0;
    /// The step starts only once the one this many places before it has finished.
    Index lag = window;
  };

  TransferQueue() = default;
  TransferQueue(const TransferQueue&) = delete;
  TransferQueue& operator=(const TransferQueue&) = delete;

  /// Returns the ticket with which to wait for these steps.
  Index push(std::vector<Step> steps);
  void wait(Index ticket);
  /// Stops working on this queue for good, after an error. Its requests remain with MPI.
  void abandon();

  /// Waits until every queue is empty.
  static void finish_all();
  /// Call this before the first transfer. Without the thread, transfers move only while the main
  /// thread waits for one.
  static void use_progress_thread();

 private:
  class ProgressThread;

  /// What a step that is under way holds.
  struct Slot {
    std::vector<MPI_Request> requests;
    std::vector<std::byte> scratch;
  };

  /// Returns whether any step started or finished.
  bool advance();

  /// The steps that have not finished. `started_` and `finished_` count all that there have been.
  std::deque<Step> steps_;
  Index started_ = 0;
  Index finished_ = 0;
  std::vector<Slot> slots_{window};
};

}  // namespace proa::parallel
