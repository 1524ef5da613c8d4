#include "parallel/threads.hpp"

#include <fmt/format.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "base/words.hpp"

namespace proa::parallel {
namespace {

int launcher_cores() {
  cpu_set_t mask;
  return sched_getaffinity(getppid(), sizeof mask, &mask) == 0 ? CPU_COUNT(&mask) : 0;
}

// With OMP_PROC_BIND, OpenMP pins the main thread to one place before main starts. So the mask is
// read earlier still, ahead of every library's constructor.
cpu_set_t mask_at_launch;

void read_mask_at_launch(int /*argc*/, char** /*argv*/, char** /*environment*/) {
  sched_getaffinity(0, sizeof mask_at_launch, &mask_at_launch);
}

[[gnu::used, gnu::section(".preinit_array")]] constexpr auto* early_reader = read_mask_at_launch;

}  // namespace

ThreadPlan plan_threads(const Communicator& node) {
  const std::string own(reinterpret_cast<const char*>(&mask_at_launch), sizeof mask_at_launch);
  const int cores = std::max(CPU_COUNT(&mask_at_launch), 1);
  const auto sharers = static_cast<int>(std::ranges::count(node.all_gather(own), own));
  const char* setting = std::getenv("OMP_NUM_THREADS");
  const auto asked = static_cast<int>(setting ? std::strtol(setting, nullptr, 10) : 0);

  ThreadPlan plan{asked > 0 ? asked : std::max(cores / sharers, 1)};
  const int offered = launcher_cores();
  const auto advice = [](int wanted) {
    return fmt::format("If mpirun bound it, pass --map-by slot:PE={} or --bind-to none.", wanted);
  };
  if (plan.threads > cores)
    plan.warning = fmt::format("{} threads are bound to {}, which is slow. {}", plan.threads,
                               counted(cores, "core"), advice(plan.threads));
  else if (asked <= 0 && std::getenv("OMPI_COMM_WORLD_SIZE") && cores < offered / node.size())
    plan.warning = fmt::format("Each rank is bound to {} of the node's {}, and the rest idle. {}",
                               counted(cores, "core"), offered, advice(offered / node.size()));
  return plan;
}

void unpin_thread() { sched_setaffinity(0, sizeof mask_at_launch, &mask_at_launch); }

}  // namespace proa::parallel
