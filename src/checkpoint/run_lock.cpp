#include "checkpoint/run_lock.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <cstring>

#include "base/console.hpp"
#include "base/errors.hpp"
#include "base/files.hpp"
#include "parallel/job.hpp"

namespace proa::checkpoint {
namespace {

constexpr double beat_seconds = 2;
constexpr double watch_seconds = 5 * beat_seconds;
/// Breaking a lock that the system still holds needs more certainty.
constexpr double held_watch_seconds = 3 * watch_seconds;

std::string on_this_host() { return "on " + parallel::host_name() + ", "; }

std::string holder_line() {
  const char* job = std::getenv("SLURM_JOB_ID");
  return fmt::format("{}process {}{}{}\n", on_this_host(), getpid(), job ? ", Slurm job " : "",
                     job ? job : "");
}

/// Whether a lock file's text names a process that is running on this host.
bool is_alive_here(const std::string& holder) {
  const std::string prefix = on_this_host() + "process ";
  return holder.starts_with(prefix) &&
         (kill(std::atoi(holder.c_str() + prefix.size()), 0) == 0 || errno == EPERM);
}

}  // namespace

RunLock::RunLock(const std::string& folder) : folder_(folder), path_(folder + "/.lock") {
  try {
    refuse_if_holder_is_alive(open_and_lock());
    if (ftruncate(descriptor_, 0) != 0 || !write_heartbeat())
      throw Failure("cannot write {}: {}", path_, std::strerror(errno));
  } catch (...) {
    if (descriptor_ >= 0) close(descriptor_);
    throw;
  }
  ticker_.emplace(beat_seconds, [this] {
    end_job_if_taken();
    write_heartbeat();
  });
}

RunLock::~RunLock() {
  ticker_.reset();
  if (names_open_file(path_, descriptor_)) unlink(path_.c_str());
  close(descriptor_);
}

bool RunLock::open_and_lock() {
  while (true) {
    descriptor_ = open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (descriptor_ < 0) throw InputError("cannot write {}: {}", path_, std::strerror(errno));
    if (flock(descriptor_, LOCK_EX | LOCK_NB) == 0) {
      // The last holder may have removed the file between our opening and our locking it.
      if (names_open_file(path_, descriptor_)) return true;
    } else if (errno == EWOULDBLOCK) {
      break_stale_lock();
    } else {
      return false;
    }
    close(descriptor_);
  }
}

// An NFS server keeps the locks of a node that has crashed. A new file escapes such a lock.
void RunLock::break_stale_lock() const {
  if (is_alive_here(read_if_present(path_))) refuse();
  require_no_heartbeat(held_watch_seconds);
  if (names_open_file(path_, descriptor_) && unlink(path_.c_str()) != 0) refuse();
}

void RunLock::refuse_if_holder_is_alive(bool locked) const {
  const std::string left = read_if_present(path_);
  if (left.empty() || (locked && left.starts_with(on_this_host()))) return;
  require_no_heartbeat(watch_seconds);
}

void RunLock::require_no_heartbeat(double seconds) const {
  const std::string left = read_if_present(path_);
  note("An earlier job left its lock in {}; watching it for {} s.", folder_, seconds);
  for (const Stopwatch clock; clock.seconds() < seconds;) {
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
    if (read_if_present(path_) != left) refuse();
  }
}

void RunLock::refuse() const {
  const std::string holder = read_if_present(path_);
  throw InputError(
      "another job is training in {} ({}); wait for it, or choose another "
      "exp_manager.explicit_log_dir",
      folder_,
      holder.empty() ? "it is just starting or ending" : holder.substr(0, holder.find('\n')));
}

// Another job can take over while this one is suspended or cut off.
void RunLock::end_job_if_taken() const {
  const std::string found = read_if_present(path_);
  if (found.empty() || found.starts_with(holder_line())) return;
  console::write_error(
      fmt::format("another job has taken over {}, so this one ends without saving", folder_));
  _exit(exit_status::failure);
}

bool RunLock::write_heartbeat() {
  const std::string text = fmt::format("{}{}\n", holder_line(), ++beats_);
  return pwrite(descriptor_, text.data(), text.size(), 0) == std::ssize(text) &&
         fdatasync(descriptor_) == 0;
}

}  // namespace proa::checkpoint
