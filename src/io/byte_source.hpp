#pragma once

#include <cstdint>
#include <cstdio>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace proa::io {

/// A file's bytes, decompressed if they are gzip or zstd. zlib's own gzread would take damage
/// between two members for the end of the file, and lose the rest without a word.
class ByteSource {
 public:
  /// Takes what it can from `input` and fills what it can of `output`, shortening both.
  class Decoder;

  /// The path "-" is standard input. `name` is the file's name in errors.
  ByteSource(const std::string& path, std::string name);
  ByteSource(const ByteSource&) = delete;
  ByteSource& operator=(const ByteSource&) = delete;
  ~ByteSource();

  /// Up to 64 KiB, and nothing at the end. A pipe that pauses after a line gives what it has.
  std::string next_block();
  /// Of the file as it is stored.
  std::int64_t bytes_read() const { return bytes_read_; }
  bool is_compressed() const { return decoder_ != nullptr; }
  /// Whether the next block would have to wait for whatever writes to a pipe.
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
