#pragma once

#include <memory>
#include <string>

#include "io/decompressor.hpp"

namespace proa::io {

/// A file's text as UTF-8, a block at a time. ICU converts a file that starts with the byte-order
/// mark of UTF-16 or UTF-32. Any other file is passed on as it is, and its reader validates it.
class TextSource {
 public:
  /// The path "-" is standard input. `name` is the file's name in errors.
  TextSource(const std::string& path, const std::string& name);
  TextSource(const TextSource&) = delete;
  TextSource& operator=(const TextSource&) = delete;
  ~TextSource();

  /// Appends a block to `text`. Returns false at the end of the file.
  bool append_to(std::string& text);

  const InputFile& file() const { return file_; }

 private:
  class Converter;

  void read_byte_order_mark(std::string_view& block);

  InputFile file_;
  std::unique_ptr<Decompressor> bytes_;
  std::unique_ptr<Converter> converter_;
  bool started_ = false;
};

}  // namespace proa::io
