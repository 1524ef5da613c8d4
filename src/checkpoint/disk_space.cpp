#include "checkpoint/disk_space.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <cstring>

#include "base/errors.hpp"
#include "base/words.hpp"

namespace proa::checkpoint {
namespace {

/// Returns an errno value, or zero on success.
int claim(int descriptor, Index bytes) {
  rlimit limit{};
  if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < static_cast<rlim_t>(bytes))
    return EFBIG;
  if (bytes == 0 || fallocate(descriptor, FALLOC_FL_KEEP_SIZE, 0, bytes) == 0) return 0;
  if (errno == ENOSPC || errno == EDQUOT || errno == EFBIG) return errno;
  struct statvfs disk {};
  const bool known = fstatvfs(descriptor, &disk) == 0 && disk.f_blocks > 0;
  return known && disk.f_bavail < bytes / disk.f_frsize ? ENOSPC : 0;
}

}  // namespace

void reserve_disk_space(const std::string& path, Index bytes) {
  const int descriptor = open(path.c_str(), O_WRONLY | O_CLOEXEC);
  const int error = descriptor < 0 ? errno : claim(descriptor, bytes);
  if (descriptor >= 0) close(descriptor);
  if (error != 0)
    throw Failure("cannot write {} to {}: {}", readable_bytes(bytes), path, std::strerror(error));
}

}  // namespace proa::checkpoint
