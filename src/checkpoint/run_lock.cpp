#include "checkpoint/run_lock.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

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

std::string on_this_host() { return "on " + parallel::host_name() + ", "; }

std::string holder_line() {
  const char* job = std::getenv("SLURM_JOB_ID");
  return fmt::format("{}process {}{}{}\n", on_this_host(), getpid(), job ? ", Slurm job " : "",
                     job ? job : "");
}

}  // namespace

RunLock::RunLock(const std::string& folder) : folder_(folder), path_(folder + "/.lock") {
  try {
    require_abandoned(take());
    if (ftruncate(descriptor_, 0) != 0 || !beat())
      throw Failure("cannot write {}: {}", path_, std::strerror(errno));
  } catch (...) {
    if (descriptor_ >= 0) close(descriptor_);
    throw;
  }
  ticker_.emplace(beat_seconds, [this] {
    end_job_if_taken();
    beat();
  });
}

RunLock::~RunLock() {
  ticker_.reset();
  unlink(path_.c_str());
  close(descriptor_);
}

bool RunLock::take() {
  while (true) {
    descriptor_ = open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (descriptor_ < 0) throw InputError("cannot write {}: {}", path_, std::strerror(errno));
    if (flock(descriptor_, LOCK_EX | LOCK_NB) != 0) {
      if (errno == EWOULDBLOCK) refuse();
      return false;
    }
    // The last holder may have removed the file between our opening and our locking it.
    struct stat held {
    }, named{};
    if (fstat(descriptor_, &held) == 0 && stat(path_.c_str(), &named) == 0 &&
        held.st_ino == named.st_ino)
      return true;
    close(descriptor_);
  }
}

void RunLock::require_abandoned(bool locked) const {
  const std::string left = read_if_present(path_);
  if (left.empty() || (locked && left.starts_with(on_this_host()))) return;
  note("An earlier job left its lock in {}; watching it for {} s.", folder_, watch_seconds);
  for (const Stopwatch clock; clock.seconds() < watch_seconds;) {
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

// Another job can take over while this one is suspended, if the file system locks on one host only.
void RunLock::end_job_if_taken() const {
  const std::string own = holder_line();
  std::string found(own.size(), '\0');
  if (pread(descriptor_, found.data(), found.size(), 0) <= 0 || found == own) return;
  console::write_error(
      fmt::format("another job has taken over {}, so this one ends without saving", folder_));
  _exit(exit_status::failure);
}

bool RunLock::beat() {
  const std::string text = fmt::format("{}{}\n", holder_line(), ++beats_);
  return pwrite(descriptor_, text.data(), text.size(), 0) == std::ssize(text) &&
         fdatasync(descriptor_) == 0;
}

}  // namespace proa::checkpoint
