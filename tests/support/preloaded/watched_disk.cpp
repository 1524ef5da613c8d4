// Preloaded: it watches the reads and writes of checkpoints.
// - Each appends a letter, r or w, to the file DISK_LOG.
// - A write from a background thread waits while the file DISK_GATE exists.
// - From the second checkpoint on, such a write finds the disk full if DISK_FULL is set.
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>

namespace {

std::filesystem::path path_of(int descriptor) {
  std::error_code closed;
  return std::filesystem::read_symlink("/proc/self/fd/" + std::to_string(descriptor), closed);
}

bool log_if_checkpoint(int descriptor, char letter) {
  if (!path_of(descriptor).filename().string().starts_with("step-")) return false;
  if (const char* log = std::getenv("DISK_LOG")) std::ofstream(log, std::ios::app) << letter;
  return true;
}

}  // namespace

extern "C" ssize_t pread(int descriptor, void* data, size_t count, off_t offset) {
  log_if_checkpoint(descriptor, 'r');
  return syscall(SYS_pread64, descriptor, data, count, offset);
}

extern "C" ssize_t pwrite(int descriptor, const void* data, size_t count, off_t offset) {
  if (log_if_checkpoint(descriptor, 'w') && gettid() != getpid()) {
    const char* gate = std::getenv("DISK_GATE");
    while (gate && std::filesystem::exists(gate)) usleep(1000);
    if (std::getenv("DISK_FULL") &&
        std::filesystem::exists(path_of(descriptor).parent_path() / "last.h5")) {
      errno = ENOSPC;
      return -1;
    }
  }
  return syscall(SYS_pwrite64, descriptor, data, count, offset);
}

extern "C" ssize_t pread64(int descriptor, void* data, size_t count, off_t offset) {
  return pread(descriptor, data, count, offset);
}

extern "C" ssize_t pwrite64(int descriptor, const void* data, size_t count, off_t offset) {
  return pwrite(descriptor, data, count, offset);
}
