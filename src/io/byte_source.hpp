#pragma once

#include <cstdint>
#include <cstdio>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace proa::io {

/// Reads a file's bytes, decompressing gzip or zstd. We avoid zlib's gzread, which mistakes damage
/// between two gzip members for the end of the file and silently drops the rest.
class ByteSource {
 public:
  /// Decompresses as much of `input` into `output` as fits, and advances both.
  class Decoder;

  /// The path "-" is standard input. `name` is the file's name in errors.
  ByteSource(const std::string& path, std::string name);
  ByteSource(const ByteSource&) = delete;
  ByteSource& operator=(const ByteSource&) = delete;
  ~ByteSource();

  /// Returns up to 64 KiB, or an empty string at the end of the file. If a pipe pauses after a
  /// complete line, this returns what has arrived.
  std::string next_block();
  /// Counts the file's bytes before decompression.
  std::int64_t bytes_read() const { return bytes_read_; }
  bool is_compressed() const { return decoder_ != nullptr; }
  /// Whether the input is a pipe with no data ready, so that reading would block.
  bool would_wait() const;

 private:
  std::string read_stored();
  std::string decode_block();

  std::string name_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
  std::int64_t bytes_read_ = 0;
  std::string stored_;
  std::string_view undecoded_;
  std::unique_ptr<Decoder> decoder_;
  bool between_members_ = false, ended_ = false;
};

}  // namespace proa::io
