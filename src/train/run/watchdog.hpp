#pragma once

#include <atomic>
#include <optional>
#include <string>
#include <vector>

#include "base/ticker.hpp"
#include "parallel/communicator.hpp"

namespace proa::train {

/// Ends the job when this rank has not changed its `Phase` for too long. A stuck job cannot
/// communicate, so at half the limit each rank writes its current phase to a file in `folder`. At
/// the limit, the first rank to get there reports them all. A completely frozen rank shows up by
/// its missing file.
class Watchdog {
 public:
  /// Collective. A limit of zero turns it off.
  Watchdog(double limit_seconds, std::string folder, const parallel::Communicator& world);

  void set_step(Index step) { step_ = step; }

 private:
  void tick();
  void end_job() const;
  std::string note_path(int rank) const;
  std::string report() const;

  double limit_, pause_;
  std::string folder_;
  int rank_;
  std::vector<std::string> hosts_;
  std::atomic<Index> step_{0};
  std::uint64_t changes_seen_ = 0;
  double idle_seconds_ = 0;
  bool noted_ = false;
  std::optional<Ticker> ticker_;
};

}  // namespace proa::train
