#pragma once

#include <optional>
#include <string>

#include "base/ticker.hpp"

namespace proa::checkpoint {

/// Keeps a second job out of a run directory. The system releases the lock when its holder dies.
/// Some file systems lock on one host only, or not at all, so the holder also rewrites the file
/// every few seconds. A new job that finds another host's name in the file watches for that
/// heartbeat, and takes over if there is none, whatever the system says of the lock.
class RunLock {
 public:
  /// If another job holds the lock, this throws an InputError that names that job.
  explicit RunLock(const std::string& folder);
  RunLock(const RunLock&) = delete;
  RunLock& operator=(const RunLock&) = delete;
  ~RunLock();

 private:
  /// Returns whether it got the system's lock. Some file systems have none.
  bool open_and_lock();
  void break_stale_lock() const;
  void refuse_if_holder_is_alive(bool locked) const;
  void require_no_heartbeat(double seconds) const;
  [[noreturn]] void refuse() const;
  void end_job_if_taken() const;
  bool write_heartbeat();

  std::string folder_, path_;
  int descriptor_ = -1;
  long beats_ = 0;
  std::optional<Ticker> ticker_;
};

}  // namespace proa::checkpoint
