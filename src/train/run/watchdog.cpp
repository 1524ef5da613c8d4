#include "train/run/watchdog.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <map>

#include "base/console.hpp"
#include "base/errors.hpp"
#include "base/files.hpp"
#include "base/words.hpp"
#include "kernels/runtime/phase.hpp"
#include "parallel/job.hpp"
#include "train/run/slow_ranks.hpp"

namespace proa::train {
namespace {

namespace fs = std::filesystem;

constexpr unsigned seconds_to_report = 10;

bool is_child_of_mpirun() {
  const std::string parent = read_if_present(fmt::format("/proc/{}/comm", getppid()));
  // Open MPI 4's mpirun is a link to orterun, and Open MPI 5's executes prterun.
  constexpr std::array names{"mpirun", "mpiexec", "orterun", "prterun"};
  return std::ranges::any_of(names, [&](const char* name) { return parent.starts_with(name); });
}

/// mpirun waits forever for an unreachable host, even after SIGTERM, so we kill it.
void dismiss_mpirun() {
  const pid_t launcher = getppid();
  sleep(1);  // give mpirun time to forward our message
  if (getppid() == launcher) kill(launcher, SIGKILL);
}

}  // namespace

Watchdog::Watchdog(double limit_seconds, std::string folder, const parallel::Communicator& world)
    : limit_(limit_seconds),
      pause_(std::min(limit_seconds / 20, 5.0)),
      folder_(std::move(folder)),
      rank_(world.rank()) {
  if (limit_ == 0) return;
  world.on_first_rank([&] { fs::remove_all(folder_); });
  hosts_ = world.all_gather(parallel::host_name());
  ticker_.emplace(pause_, [this] { tick(); });
}

std::string Watchdog::note_path(int rank) const { return fmt::format("{}/rank-{}", folder_, rank); }

void Watchdog::tick() {
  // Idle time is counted in ticks, so time during which the whole job was suspended is left out.
  const std::uint64_t changes = Phase::changes();
  const bool moved = std::exchange(changes_seen_, changes) != changes;
  idle_seconds_ = moved ? 0 : idle_seconds_ + pause_;
  // The file system may be what hangs, so only detached threads touch it.
  const bool stalled = idle_seconds_ >= limit_ / 2;
  if (std::exchange(noted_, stalled) != stalled) {
    const std::string place = fmt::format("after step {}: {}", step_.load(), Phase::open_phases());
    std::thread([stalled, place, folder = folder_, path = note_path(rank_)] {
      std::error_code ignored;
      if (!stalled) return static_cast<void>(fs::remove(path, ignored));
      fs::create_directories(folder, ignored);
      std::ofstream(path) << place;
    }).detach();
  }
  if (idle_seconds_ >= limit_) end_job();
}

void Watchdog::end_job() const {
  const bool spans_hosts = std::ranges::count(hosts_, hosts_.front()) < std::ssize(hosts_);
  const bool beside_launcher = spans_hosts && is_child_of_mpirun();
  // Ranks on mpirun's own host report first, since their output cannot be lost in the network.
  if (spans_hosts && !beside_launcher) sleep(seconds_to_report);
  const auto leave = [&] {
    if (beside_launcher) dismiss_mpirun();
    _exit(exit_status::failure);
  };
  const std::string verdict =
      fmt::format("nothing has moved for {}, so the job is ended (trainer.stall_timeout)",
                  readable_seconds(limit_));
  std::thread([&] {
    std::error_code error;
    if (!fs::create_directory(folder_ + "/reported", error) && !error) return;
    const std::string text = fmt::format("proa: error: {}. The ranks were:\n{}", verdict, report());
    std::fputs(text.c_str(), stderr);
    std::ofstream(fs::path(folder_).parent_path() / "log.txt", std::ios::app) << text;
    leave();
  }).detach();
  sleep(seconds_to_report);
  // The launcher has not ended this rank, so the report may have been lost. Print a short one.
  std::fputs(
      fmt::format("proa: on rank {}, {}: {}\n", rank_, Phase::open_phases(), verdict).c_str(),
      stderr);
  leave();
}

std::string Watchdog::report() const {
  std::map<std::string, std::vector<int>> by_place;
  for (int rank = 0; rank < std::ssize(hosts_); ++rank)
    by_place[read_if_present(note_path(rank))].push_back(rank);
  std::string text;
  for (const auto& [place, ranks] : by_place)
    text += fmt::format("  {}, {}\n", describe_ranks(ranks, hosts_),
                        place.empty() ? "silent: frozen, cut off, or still at work" : place);
  return text;
}

}  // namespace proa::train
