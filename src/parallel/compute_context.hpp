#pragma once

#include <memory>
#include <string>

#include "kernels/runtime/device.hpp"
#include "parallel/communicator.hpp"
#include "parallel/options.hpp"

namespace proa::parallel {

/// The process grid, and the device of this rank. As in Megatron, the global rank is
/// (stage * data size + data rank) * tensor size + tensor rank.
struct Grid {
  Device device;
  Communicator world, tensor, pipeline, data;
};

/// The layout must fit the number of ranks. Its groups inherit the transport of `world`.
Grid make_grid(const Device& device, const Communicator& world, const LayoutConfig& layout);

/// What the job computes on: the kernels' runtime, its threads, and the transport between ranks.
class ComputeContext {
 public:
  explicit ComputeContext(const Communicator& world, const ComputeConfig& compute = {});

  /// The grid must not outlive this context.
  Grid grid(const LayoutConfig& layout) const { return make_grid(device(), world_, layout); }
  Device device() const { return runtime_->device().with(fast_paths_); }
  /// Such as "2 threads a rank; Kokkos OpenMP, oneDNN, AVX2; MPI".
  std::string description() const;

 private:
  Communicator world_;
  std::unique_ptr<Runtime> runtime_;
  FastPaths fast_paths_;
  int threads_ = 1;
  std::string transport_ = "MPI";
};

}  // namespace proa::parallel
