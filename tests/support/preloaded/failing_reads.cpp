// Preloaded: after GOOD_READS reads of a checkpoint, the rest time out, as on a network file
// system.
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <string>

extern "C" ssize_t pread(int descriptor, void* data, size_t count, off_t offset) {
  static int good_reads = std::atoi(std::getenv("GOOD_READS"));
  std::error_code closed;
  const auto path =
      std::filesystem::read_symlink("/proc/self/fd/" + std::to_string(descriptor), closed);
  if (path.parent_path().filename() != "checkpoints" || good_reads-- > 0)
    return syscall(SYS_pread64, descriptor, data, count, offset);
  errno = ETIMEDOUT;
  return -1;
}

extern "C" ssize_t pread64(int descriptor, void* data, size_t count, off_t offset) {
  return pread(descriptor, data, count, offset);
}
