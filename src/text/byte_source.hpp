#pragma once

#include <cstdio>
#include <memory>
#include <string>

struct z_stream_s;

namespace proa {

/// A file's bytes, decompressed if they are gzip. zlib's own gzread would take damage between two
/// members for the end of the file, and lose the rest without a word.
class ByteSource {
 public:
  /// The path "-" is standard input. `name` is the file's name in errors.
  ByteSource(const std::string& path, std::string name);
  ByteSource(const ByteSource&) = delete;
  ByteSource& operator=(const ByteSource&) = delete;
  ~ByteSource();

  /// A block of 64 KiB. Only the last is shorter, and after it they are empty.
  std::string next_block();

 private:
  std::string read_stored();
  std::string inflate_block();

  std::string name_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
  std::string stored_;
  std::unique_ptr<z_stream_s> gzip_;
  bool between_members_ = false;
};

}  // namespace proa
