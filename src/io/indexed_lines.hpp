#pragma once

#include <memory>

#include "base/files.hpp"
#include "io/line_reader.hpp"

namespace proa::io {

/// A text file's lines by number, at half a byte of memory each. Opening it reads and checks the
/// whole file. One that is not plain UTF-8 on disk is copied as such to a temporary file.
class IndexedLines {
 public:
  explicit IndexedLines(const std::string& path);

  const LineCount& count() const { return count_; }
  /// From 0.
  std::string line(std::int64_t number) const;

 private:
  static constexpr std::int64_t group_lines = 16;

  LineCount count_;
  std::unique_ptr<OpenFile> file_;
  /// Where each group of lines starts, and the last ends.
  std::vector<std::int64_t> starts_;
};

}  // namespace proa::io
