#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

namespace proa::io {

/// A file that must stay the same while a run reads it. Make this before reading the file. It holds
/// no descriptor, and a pipe never counts as changed.
class WatchedFile {
 public:
  static constexpr std::int64_t usual_full_checksum_bytes = std::int64_t{16} << 20;

  /// A file of at most `full_checksum_bytes` bytes is checksummed in full, and a larger one by a
  /// few blocks.
  explicit WatchedFile(std::string path,
                       std::int64_t full_checksum_bytes = usual_full_checksum_bytes);

  /// Throws an InputError if the file was written, replaced or removed. That costs one `stat`. A
  /// file that was only touched passes, if it is small enough to be compared in full.
  void require_unchanged() const;

  /// A reader that goes through the whole text anyway can give a checksum of it, which is then the
  /// same however the text is compressed or encoded.
  void set_text_checksum(std::uint64_t checksum) { text_checksum_ = checksum; }

  const std::string& path() const { return path_; }
  std::uint64_t checksum() const { return text_checksum_.value_or(byte_checksum_); }
  bool checksum_is_complete() const { return text_checksum_ || is_small_; }
  /// When the file was last written before it was opened, in nanoseconds.
  std::int64_t modified() const { return opened_.modified; }

 private:
  struct Metadata {
    std::int64_t size = -1;
    std::int64_t modified = 0;
    std::uint64_t inode = 0;

    bool operator==(const Metadata& other) const = default;
  };

  /// The size is negative unless the path names a regular file.
  Metadata read_metadata() const;
  std::uint64_t read_checksum() const;

  std::string path_;
  Metadata opened_;
  bool is_small_;
  std::uint64_t byte_checksum_ = 0;
  std::optional<std::uint64_t> text_checksum_;
  mutable std::mutex mutex_;
  /// The last metadata under which the contents were known to be the same.
  mutable Metadata last_verified_;
};

using WatchedFiles = std::vector<std::shared_ptr<const WatchedFile>>;

/// Continues a CRC-32.
std::uint64_t extend_checksum(std::uint64_t checksum, std::string_view bytes);

}  // namespace proa::io
