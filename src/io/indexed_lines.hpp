#pragma once

#include <memory>

#include "base/files.hpp"
#include "io/line_reader.hpp"
#include "io/watched_file.hpp"

namespace proa::io {

/// Random access to the lines of a text file, for half a byte of memory per line. Opening reads and
/// validates the whole file. Unless it is plain UTF-8 on disk, it is decoded into a temporary file.
/// Any number of these fit within the limit on open files, but only one thread may open them.
class IndexedLines {
 public:
  explicit IndexedLines(const std::string& path);

  const LineCount& count() const { return count_; }
  /// Lines are numbered from 0. If the file has changed the result is arbitrary, so check `watched`
  /// afterwards.
  std::string line(std::int64_t number) const;
  std::shared_ptr<const WatchedFile> watched() const { return watched_; }

 private:
  static constexpr std::int64_t group_lines = 16;

  LineCount count_;
  std::shared_ptr<WatchedFile> watched_;
  /// Null if there are no descriptors to spare, and the file is opened for each read.
  std::shared_ptr<const OpenFile> file_;
  /// The byte offset of each group of lines, followed by the end of the last group.
  std::vector<std::int64_t> starts_;
};

}  // namespace proa::io
