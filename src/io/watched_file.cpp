#include "io/watched_file.hpp"

#include <sys/stat.h>
#include <zlib.h>

#include <algorithm>

#include "base/errors.hpp"
#include "base/files.hpp"
#include "kernels/runtime/hash.hpp"

namespace proa::io {

std::uint64_t extend_checksum(std::uint64_t checksum, std::string_view bytes) {
  return crc32_z(checksum, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

WatchedFile::WatchedFile(std::string path, std::int64_t full_checksum_bytes)
    : path_(std::move(path)),
      opened_(read_metadata()),
      is_small_(opened_.size <= full_checksum_bytes),
      last_verified_(opened_) {
  if (opened_.size >= 0) byte_checksum_ = read_checksum();
}

WatchedFile::Metadata WatchedFile::read_metadata() const {
  struct stat status {};
  if (stat(path_.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return {};
  return {.size = status.st_size,
          .modified = status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec,
          .inode = status.st_ino};
}

std::uint64_t WatchedFile::read_checksum() const {
  constexpr std::int64_t sampled_blocks = 32;
  const OpenFile file(path_);
  const std::int64_t size = opened_.size;
  if (is_small_) return derive(extend_checksum(0, file.read(0, size)), size);
  const std::int64_t block = std::min<std::int64_t>(4096, size);
  std::uint64_t checksum = 0;
  for (std::int64_t i = 0; i < sampled_blocks; ++i)
    checksum =
        extend_checksum(checksum, file.read((size - block) * i / (sampled_blocks - 1), block));
  return derive(checksum, size);
}

void WatchedFile::require_unchanged() const {
  if (opened_.size < 0) return;
  const Metadata now = read_metadata();
  const std::scoped_lock lock(mutex_);
  if (now == last_verified_) return;
  if (now.size < 0)
    throw InputError("{} has been removed or cannot be reached; restore it, and launch again",
                     path_);
  if (!is_small_ || now.size != opened_.size || read_checksum() != byte_checksum_)
    throw InputError(
        "{} has changed since it was opened; restore it, or launch again to go on with its new "
        "contents",
        path_);
  last_verified_ = now;
}

}  // namespace proa::io
