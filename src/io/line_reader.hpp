#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "io/text_source.hpp"

namespace proa::io {

/// Reads the lines of a `TextSource`, which end in LF or CRLF. The last line needs no ending. A CR
/// alone does not end a line, so parallel files stay aligned.
class LineReader {
 public:
  static constexpr std::size_t longest_line = std::size_t{256} << 20;

  /// The path "-" is standard input.
  explicit LineReader(const std::string& path);

  /// Reads the next line, without its line ending and without validating it. Returns false at the
  /// end of the file.
  bool next(std::string& line);
  /// The number of the line last read, counting from 1.
  std::int64_t line_number() const { return line_number_; }
  /// Counts the file's bytes before decompression.
  std::int64_t bytes_read() const;
  /// Whether reading the next line would block on a pipe.
  bool would_wait() const;
  /// The file's name in messages.
  const std::string& name() const { return name_; }

  /// Returns the next block of text without consuming it. It is empty at the end of the file.
  std::string_view peek();
  /// Consumes the next block, for formats that have no lines. It stays valid until the next call.
  std::string_view next_block();

 private:
  std::string name_;
  TextSource source_;
  std::string buffer_;
  std::size_t consumed_ = 0;
  std::int64_t line_number_ = 0;
};

/// Says where a line is not valid UTF-8, or returns an empty string.
std::string describe_bad_utf8(std::string_view line);
void require_utf8(std::string_view line, const std::string& path, std::int64_t number);

/// Reads all the lines, and throws if one is not valid UTF-8.
std::vector<std::string> read_lines(const std::string& path);

/// A file's number of lines, with and without its trailing blank lines.
struct LineCount {
  std::string name;
  std::int64_t all = 0, to_last_text = 0;
};

/// The number of line pairs in two parallel files. Extra blank lines at the end of the longer file
/// are ignored. Any other difference throws an error that gives both counts.
std::int64_t aligned_count(const LineCount& first, const LineCount& second);

}  // namespace proa::io
