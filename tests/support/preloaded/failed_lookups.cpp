// Preloaded: on every rank but the first, `access` finds nothing inside the folder MISSING until
// its parent has been opened. An NFS client behaves so once it has looked for that folder in vain.
#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <string_view>

namespace {

bool has_asked_again = false;

}  // namespace

extern "C" DIR* opendir(const char* path) {
  if (std::filesystem::path(std::getenv("MISSING")).parent_path() == path) has_asked_again = true;
  const int descriptor = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  return descriptor < 0 ? nullptr : fdopendir(descriptor);
}

extern "C" int access(const char* path, int mode) noexcept {
  const char* rank = std::getenv("OMPI_COMM_WORLD_RANK");
  if (has_asked_again || !rank || std::string_view(rank) == "0" ||
      !std::string_view(path).starts_with(std::getenv("MISSING")))
    return faccessat(AT_FDCWD, path, mode, 0);
  errno = ENOENT;
  return -1;
}
