#pragma once

#include <cstdint>
#include <cstdio>
#include <memory>
#include <string>
#include <string_view>

namespace proa::io {

/// Reads a file or a pipe from start to end, in blocks, as it is stored.
class InputFile {
 public:
  static constexpr std::size_t block_bytes = std::size_t{1} << 16U;

  /// The path "-" is standard input. `name` is the file's name in errors.
  InputFile(const std::string& path, std::string name);

  /// Returns the next block, which stays valid until the next call. It is empty at the end of the
  /// file. If a pipe pauses after a complete line, the block is what has arrived so far.
  std::string_view next_block();
  /// The block that the first call of `next_block` will return.
  std::string_view first_block() const { return block_; }

  const std::string& name() const { return name_; }
  std::int64_t bytes_read() const { return bytes_read_; }
  /// Whether the input is a pipe with no data ready, so that reading would block.
  bool would_wait() const;

 private:
  void read_block();

  std::string name_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
  std::string block_;
  std::int64_t bytes_read_ = 0;
  bool started_ = false;
  bool ended_ = false;
};

}  // namespace proa::io
