#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace proa {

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

 private:
  class Source;

  std::string name_;
  std::unique_ptr<Source> source_;
  std::string buffer_;
  std::size_t consumed_ = 0;
  std::int64_t line_number_ = 0;
};

void require_utf8(std::string_view line, const std::string& path, std::int64_t number);

/// All the lines, as valid UTF-8.
std::vector<std::string> read_lines(const std::string& path);

/// Throws, with both counts, unless two files have as many lines. It first drops the blank lines
/// that an editor may have left at the end of the longer.
void require_aligned(std::vector<std::string>& first, const std::string& first_name,
                     std::vector<std::string>& second, const std::string& second_name);

}  // namespace proa
