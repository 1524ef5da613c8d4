#include "parallel/machine.hpp"

#include <algorithm>

#include "base/console.hpp"
#include "base/words.hpp"
#include "parallel/threads.hpp"

namespace proa {

Machine::Machine(const Communicator& world) : world_(world) {
  const Communicator node = world.node();
  const ThreadPlan plan = plan_threads(node);
  threads_ = Runtime::uses_gpu() ? 1 : plan.threads;
  if (!Runtime::uses_gpu() && !plan.warning.empty()) note("Warning: {}", plan.warning);
  world.agree([&] { runtime_ = std::make_unique<Runtime>(threads_, node.rank()); });

  world_.connect_groups_by([device = device()](const Communicator& group) {
    return make_mpi_transport(group, device, Runtime::uses_gpu());
  });
#ifdef PROA_CUDA
  const std::string gpu = current_gpu_address();
  if (world.max(static_cast<double>(std::ranges::count(node.all_gather(gpu), gpu))) > 1) {
    transport_ = "MPI through the host, since ranks share a GPU";
    return;
  }
  transport_ = "NCCL";
  world_.connect_groups_by([device = device()](const Communicator& group) {
    return make_nccl_transport(group, device);
  });
#endif
}

Grid Machine::grid(const LayoutConfig& layout) const {
  const auto tensor = static_cast<int>(layout.tensor);
  const int stage_ranks = world_.size() / static_cast<int>(layout.pipeline);
  const int rank = world_.rank();
  return {.device = device(),
          .world = world_,
          .tensor = world_.split(rank / tensor),
          .pipeline = world_.split(rank % stage_ranks),
          .data = world_.split(rank / stage_ranks * tensor + rank % tensor)};
}

std::string Machine::description() const {
  return fmt::format("{} a rank; {}{}", counted(threads_, "thread"), Runtime::description(),
                     world_.size() > 1 ? "; " + transport_ : "");
}

}  // namespace proa
