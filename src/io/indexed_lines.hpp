#pragma once

#include <memory>

#include "base/files.hpp"
#include "io/line_reader.hpp"

namespace proa::io {

/// Random access to the lines of a text file, for half a byte of memory per line. Opening reads and
/// validates the whole file. Unless it is plain UTF-8 on disk, it is decoded into a temporary file.
class IndexedLines {
 public:
  explicit IndexedLines(const std::string& path);

  const LineCount& count() const { return count_; }
  /// Lines are numbered from 0.
  std::string line(std::int64_t number) const;

 private:
  static constexpr std::int64_t group_lines = 16;

  LineCount count_;
  std::unique_ptr<OpenFile> file_;
  /// The byte offset of each group of lines, followed by the end of the last group.
  std::vector<std::int64_t> starts_;
};

}  // namespace proa::io
