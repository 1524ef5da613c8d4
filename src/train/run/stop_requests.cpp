#include "train/run/stop_requests.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <csignal>
#include <cstdlib>
#include <ctime>

#include "base/errors.hpp"
#include "base/words.hpp"

namespace proa::train {
namespace {

constexpr int start_up_patience_seconds = 10;

std::atomic<bool> signal_arrived{false};

void on_signal(int /*number*/) { signal_arrived = true; }

/// Seconds from now until the run should stop for the end of its Slurm job.
double time_to_job_end(double margin) {
  const char* text = std::getenv("SLURM_JOB_END_TIME");
  const std::optional<double> end = text ? to_number(text) : std::nullopt;
  const double left = end.value_or(0) - static_cast<double>(std::time(nullptr));
  // An end time in the past is stale: the job's limit was raised, or it belongs to another job.
  if (left <= 0) return HUGE_VAL;
  return left - std::min(margin, left / 2);  // a short job keeps half its time for work
}

}  // namespace

const char* name_of(StopReason reason) {
  constexpr std::array names{"trainer.stop_at_step", "trainer.max_time", "the Slurm job's end time",
                             "a signal", "the STOP file"};
  return names.at(static_cast<std::size_t>(reason));
}

void catch_stop_signals() {
  struct sigaction action {};
  action.sa_handler = on_signal;
  action.sa_flags = SA_RESTART;
  for (const int number : {SIGUSR1, SIGUSR2, SIGTERM, SIGXCPU, SIGALRM, SIGVTALRM, SIGPWR})
    sigaction(number, &action, nullptr);
  // Under nohup, SIGHUP is ignored and must stay so.
  if (std::signal(SIGHUP, SIG_IGN) != SIG_IGN) sigaction(SIGHUP, &action, nullptr);
  // Training goes on when nothing reads its messages any more, as after Ctrl-C has ended a `tee`.
  std::signal(SIGPIPE, SIG_IGN);
  action.sa_flags |= SA_RESETHAND;  // a second Ctrl-C ends the program at once
  sigaction(SIGINT, &action, nullptr);
}

StopRequests::StopRequests(const deck::Config& config, const parallel::Communicator& world)
    : world_(world),
      time_limit_(config.trainer.time_limit()),
      job_limit_(time_to_job_end(config.trainer.end_margin)) {
  const int status = config.run.can_continue() ? exit_status::run_again : exit_status::failure;
  // Rank 0 gives up first, so that it prints the message.
  const int patience = start_up_patience_seconds + (world.rank() == 0 ? 0 : 3);
  start_up_guard_.emplace(1, [this, status, patience, waited = 0]() mutable {
    const StopReason reason = own_reason();
    if (reason == StopReason::none || ++waited < patience) return;
    std::fputs(fmt::format("Stopped by {} during start-up.\n", name_of(reason)).c_str(), stderr);
    if (!has_spent_a_slot()) _exit(status);
    console::write_error(slot_too_short);
    _exit(exit_status::failure);
  });
}

StopReason StopRequests::own_reason() const {
  if (signal_arrived) return StopReason::signalled;
  if (clock_.seconds() >= job_limit_) return StopReason::job_end;
  return clock_.seconds() >= time_limit_ ? StopReason::max_time : StopReason::none;
}

// Slurm's time-limit warning looks like any other signal, so we assume that a stop in the second
// half of the job was caused by it.
bool StopRequests::has_spent_a_slot() const {
  const char* restarts = std::getenv("SLURM_RESTART_COUNT");
  return restarts && to_number(restarts).value_or(0) > 0 &&
         clock_.seconds() >= std::min(time_limit_, job_limit_ / 2);
}

StopReason StopRequests::poll(const std::string& stop_file) const {
  const bool asked = world_.rank() == 0 && access(stop_file.c_str(), F_OK) == 0;
  const auto own = static_cast<int>(asked ? StopReason::stop_file : own_reason());
  return static_cast<StopReason>(static_cast<int>(world_.max(own)));
}

}  // namespace proa::train
