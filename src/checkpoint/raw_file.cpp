#include "checkpoint/raw_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "base/errors.hpp"
#include "base/partial_file.hpp"

namespace proa::checkpoint {

RawFile::RawFile(const std::string& path)
    : path_(partial_name(path)), descriptor_(open(path_.c_str(), O_WRONLY | O_CLOEXEC)) {
  if (descriptor_ < 0) fail();
  direct_descriptor_ = open(path_.c_str(), O_WRONLY | O_DIRECT | O_CLOEXEC);
}

RawFile::~RawFile() {
  close(descriptor_);
  if (direct_descriptor_ >= 0) close(direct_descriptor_);
}

void RawFile::write(Index offset, std::span<const std::byte> bytes) const {
  // Direct I/O takes only whole blocks, and 64 KiB is a whole number of any disk's blocks and any
  // machine's pages. It waits for the disk, so it does not pay for a short run.
  constexpr Index block = 64 << 10, least_bytes = 4 << 20;
  if (direct_descriptor_ < 0 || std::ssize(bytes) < least_bytes)
    return write_through_cache(offset, bytes);
  const Index head = divide_up(offset, block) * block - offset;
  const Index middle = (std::ssize(bytes) - head) / block * block;
  write_through_cache(offset, bytes.first(head));
  // What this leaves out goes the ordinary way, which also reports any real error.
  const ssize_t written = pwrite(direct_descriptor_, &bytes[head], middle, offset + head);
  const Index done = head + std::max<Index>(written, 0);
  write_through_cache(offset + done, bytes.subspan(done));
}

void RawFile::write_through_cache(Index offset, std::span<const std::byte> bytes) const {
  if (bytes.empty()) return;
  for (Index done = 0; done < std::ssize(bytes);) {
    const ssize_t written = pwrite(descriptor_, &bytes[done], bytes.size() - done, offset + done);
    if (written < 0 && errno != EINTR) fail();
    if (written > 0) done += written;
  }
  // The disk starts at once, so that little is left for `sync`. A refusal only costs time.
  sync_file_range(descriptor_, offset, std::ssize(bytes), SYNC_FILE_RANGE_WRITE);
}

void RawFile::sync() const {
  if (fsync(descriptor_) != 0) fail();
}

void RawFile::forget_cached_pages() const { posix_fadvise(descriptor_, 0, 0, POSIX_FADV_DONTNEED); }

void RawFile::fail() const { throw Failure("cannot write {}: {}", path_, std::strerror(errno)); }

}  // namespace proa::checkpoint
