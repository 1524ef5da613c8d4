#include "parallel/compute_context.hpp"

#include <algorithm>

#include "base/console.hpp"
#include "base/words.hpp"
#include "kernels/cuda/gpu.hpp"
#include "parallel/job.hpp"
#include "parallel/threads.hpp"
#include "parallel/transfer_queue.hpp"

namespace proa::parallel {

ComputeContext::ComputeContext(const Communicator& world, const ComputeConfig& compute)
    : world_(world), fast_paths_(compute.fast_paths) {
  const Communicator node = world.node();
  const ThreadPlan plan = plan_threads(node);
  threads_ = Runtime::uses_gpu() ? 1 : plan.threads;
  if (!Runtime::uses_gpu() && !plan.warning.empty()) note("Warning: {}", plan.warning);
  world.agree([&] { runtime_ = std::make_unique<Runtime>(threads_, node.rank()); });

  if (world.size() > 1) {
    const std::string obstacle =
        compute.progress_thread ? obstacle_to_mpi_thread() : "compute.progress_thread says so";
    if (obstacle.empty())
      TransferQueue::use_progress_thread();
    else
      transport_ = "MPI with no progress thread, since " + obstacle;
  }
  world_.connect_groups_by([device = device()](const Communicator& group) {
    return make_mpi_transport(group, device, Runtime::uses_gpu());
  });
#ifdef PROA_CUDA
  const std::string gpu = cuda::gpu_address();
  const bool shared =
      world.max(static_cast<double>(std::ranges::count(node.all_gather(gpu), gpu))) > 1;
  if (shared || compute.through_host) {
    transport_ = fmt::format("{}; through the host, since {}", transport_,
                             shared ? "ranks share a GPU" : "compute.transport says so");
    return;
  }
  transport_ = "NCCL";
  world_.connect_groups_by(make_nccl_transport);
#endif
}

Grid make_grid(const Device& device, const Communicator& world, const LayoutConfig& layout) {
  const auto tensor = static_cast<int>(layout.tensor);
  const int stage_ranks = world.size() / static_cast<int>(layout.pipeline);
  const int rank = world.rank();
  return {.device = device,
          .world = world,
          .tensor = world.split(rank / tensor, Axis::tensor),
          .pipeline = world.split(rank % stage_ranks, Axis::pipeline),
          .data = world.split(rank / stage_ranks * tensor + rank % tensor, Axis::data)};
}

std::string ComputeContext::description() const {
  return fmt::format("{} a rank; {}{}", counted(threads_, "thread"), Runtime::description(),
                     world_.size() > 1 ? "; " + transport_ : "");
}

}  // namespace proa::parallel
