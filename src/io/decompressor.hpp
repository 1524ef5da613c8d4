#pragma once

#include <memory>
#include <string_view>

#include "io/input_file.hpp"

namespace proa::io {

/// Gives the contents of a file that is plain, or compressed with gzip, zstd, xz or bzip2.
class Decompressor {
 public:
  Decompressor() = default;
  Decompressor(const Decompressor&) = delete;
  Decompressor& operator=(const Decompressor&) = delete;
  virtual ~Decompressor() = default;

  /// Returns the next block, which stays valid until the next call. It is empty at the end. A
  /// damaged or truncated file throws an InputError.
  virtual std::string_view next_block() = 0;
  virtual bool is_compressed() const { return true; }
};

/// The file's contents decide how it is read, and not its name. `file` must outlive the result.
std::unique_ptr<Decompressor> open_decompressor(InputFile& file);

}  // namespace proa::io
