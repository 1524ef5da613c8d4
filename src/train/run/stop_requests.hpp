#pragma once

#include <optional>
#include <string>

#include "base/console.hpp"
#include "base/ticker.hpp"
#include "deck/config.hpp"
#include "parallel/communicator.hpp"

namespace proa::train {

/// Later ones outrank earlier ones.
enum class StopReason { none, max_time, job_end, signalled, stop_file };

const char* name_of(StopReason reason);

/// From now on SIGUSR1, SIGTERM and a first Ctrl-C are requests to stop.
void catch_stop_signals();

/// Watches for reasons to stop early.
class StopRequests {
 public:
  /// Until `started`, there is nothing new to save. So if a signal or a deadline goes unanswered
  /// for a few seconds, the process just ends.
  StopRequests(const deck::Config& config, const parallel::Communicator& world);
  void started() { start_up_guard_.reset(); }

  /// Collective: all ranks get the same answer.
  StopReason poll(const std::string& stop_file) const;

  /// Whether this is a requeued job whose own time has run out. If it has achieved nothing, then
  /// neither will the next.
  bool has_spent_a_slot() const;
  static constexpr const char* slot_too_short =
      "this job's whole time was too short for its start-up and one step or validation, so it is "
      "not "
      "to be run again; give it longer, or lower trainer.limit_val_batches";

 private:
  StopReason own_reason() const;

  const parallel::Communicator& world_;
  Stopwatch clock_;
  double time_limit_, job_limit_;
  std::optional<Ticker> start_up_guard_;
};

}  // namespace proa::train
