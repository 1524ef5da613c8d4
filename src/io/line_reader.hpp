#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace proa::io {

/// Reads text as people save it: plain, gzip or zstd, UTF-8 or UTF-16 with a byte-order mark, LF or
/// CRLF, with or without a last newline. Only LF ends a line, so parallel files stay aligned.
class LineReader {
 public:
  static constexpr std::size_t longest_line = std::size_t{256} << 20;

  /// The path "-" is standard input.
  explicit LineReader(const std::string& path);
  LineReader(const LineReader&) = delete;
  LineReader& operator=(const LineReader&) = delete;
  ~LineReader();

  /// Gives the next line, without its ending and unchecked. False at the end of the file.
  bool next(std::string& line);
  /// Of the line last given.
  std::int64_t line_number() const { return line_number_; }
  /// Of the file as it is stored.
  std::int64_t bytes_read() const;
  /// Whether the next line would have to wait for whatever writes to a pipe.
  bool would_wait() const;
  /// Where the line last given starts in the file; nothing unless that is stored as plain UTF-8.
  std::optional<std::int64_t> stored_offset() const;

 private:
  class Source;

  std::string name_;
  std::unique_ptr<Source> source_;
  std::string buffer_;
  std::size_t consumed_ = 0;
  std::int64_t line_number_ = 0;
  /// In the decoded text: where the buffer starts, and the last line.
  std::int64_t buffer_start_ = 0, line_start_ = 0;
};

void require_utf8(std::string_view line, const std::string& path, std::int64_t number);

/// All the lines, as valid UTF-8.
std::vector<std::string> read_lines(const std::string& path);

/// A file's lines in all, and up to the last that is not blank.
struct LineCount {
  std::string name;
  std::int64_t all = 0, to_last_text = 0;
};

/// The number of lines that answer one another, less any blank ones that an editor left at the end
/// of the longer file. Throws, with both counts, if the two differ by more.
std::int64_t aligned_count(const LineCount& first, const LineCount& second);

/// The lines of each file, aligned likewise.
std::vector<std::vector<std::string>> read_aligned(const std::vector<std::string>& paths);

}  // namespace proa::io
