// Preloaded: the process signals itself with SIGUSR1 when it checks or writes a file whose path
// contains SIGNAL_FILE, once the log SIGNAL_LOG holds SIGNAL_STEP steps. A test can so choose the
// moment of a signal exactly, however slow the machine is.
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>

namespace {

int steps_logged() {
  std::ifstream log(std::getenv("SIGNAL_LOG"));
  int steps = 0;
  for (std::string line; std::getline(log, line);)
    if (line.find("\"loss\"") != std::string::npos) ++steps;
  return steps;
}

void signal_if_due(const std::string& path) {
  if (path.find(std::getenv("SIGNAL_FILE")) != std::string::npos &&
      steps_logged() == std::atoi(std::getenv("SIGNAL_STEP")))
    std::raise(SIGUSR1);
}

}  // namespace

extern "C" int stat(const char* path, struct stat* status) {
  signal_if_due(path);
  return fstatat(AT_FDCWD, path, status, 0);
}

extern "C" ssize_t pwrite(int descriptor, const void* data, size_t count, off_t offset) {
  std::error_code closed;
  signal_if_due(
      std::filesystem::read_symlink("/proc/self/fd/" + std::to_string(descriptor), closed));
  return syscall(SYS_pwrite64, descriptor, data, count, offset);
}

extern "C" ssize_t pwrite64(int descriptor, const void* data, size_t count, off_t offset) {
  return pwrite(descriptor, data, count, offset);
}
