#include "io/line_reader.hpp"

#include <algorithm>
#include <utility>

#include "base/errors.hpp"
#include "base/words.hpp"
#include "io/characters.hpp"

namespace proa::io {
namespace {

std::string name_of(const std::string& path) { return path == "-" ? "standard input" : path; }

}  // namespace

LineReader::LineReader(const std::string& path) : name_(name_of(path)), source_(path, name_) {}

bool LineReader::next(std::string& line) {
  std::size_t end = buffer_.find('\n', consumed_);
  while (end == std::string::npos) {
    buffer_.erase(0, std::exchange(consumed_, 0));
    const std::size_t searched = buffer_.size();
    if (searched > longest_line)
      throw InputError("{}:{}: the line is longer than the limit of {}", name_, line_number_ + 1,
                       readable_bytes(longest_line));
    if (source_.append_to(buffer_))
      end = buffer_.find('\n', searched);
    else if (buffer_.empty())
      return false;
    else
      end = buffer_.size();
  }
  const bool unterminated = end == buffer_.size();
  line.assign(buffer_, consumed_, end - consumed_);
  consumed_ = std::min(end + 1, buffer_.size());
  ++line_number_;
  if (constexpr std::size_t long_line = 1 << 20; line.size() > long_line) {
    // Gives the memory back, since the caller is about to need as much again.
    buffer_.erase(0, std::exchange(consumed_, 0));
    buffer_.shrink_to_fit();
  }

  if (line_number_ == 1 && unterminated && trimmed(line).find('\r') != std::string::npos)
    throw InputError("{} ends its lines with CR alone; convert it with tr '\\r' '\\n'", name_);
  while (line.ends_with('\r')) line.pop_back();
  return true;
}

std::int64_t LineReader::bytes_read() const { return source_.file().bytes_read(); }

bool LineReader::would_wait() const {
  return buffer_.find('\n', consumed_) == std::string::npos && source_.file().would_wait();
}

std::string_view LineReader::peek() {
  if (consumed_ == buffer_.size()) {
    buffer_.erase(0, std::exchange(consumed_, 0));
    for (bool has_more = true; has_more && buffer_.empty();) has_more = source_.append_to(buffer_);
  }
  return std::string_view(buffer_).substr(consumed_);
}

std::string_view LineReader::next_block() {
  const std::string_view block = peek();
  consumed_ = buffer_.size();
  return block;
}

std::string describe_bad_utf8(std::string_view line) {
  std::string fault;
  for_each_character(line, [&](std::string_view bytes, UChar32 code_point) {
    if (code_point < 0 && fault.empty())
      fault =
          fmt::format("byte {} (0x{:02X}) is not UTF-8; convert the file, as with iconv -t UTF-8",
                      bytes.data() - line.data() + 1, static_cast<unsigned char>(bytes[0]));
  });
  return fault;
}

void require_utf8(std::string_view line, const std::string& path, std::int64_t number) {
  if (const std::string fault = describe_bad_utf8(line); !fault.empty())
    throw InputError("{}:{}: {}", name_of(path), number, fault);
}

std::vector<std::string> read_lines(const std::string& path) {
  LineReader reader(path);
  std::vector<std::string> lines;
  for (std::string line; reader.next(line);)
    require_utf8(lines.emplace_back(line), path, reader.line_number());
  return lines;
}

std::int64_t aligned_count(const LineCount& first, const LineCount& second) {
  const std::int64_t common = std::min(first.all, second.all);
  if (std::max(first.to_last_text, second.to_last_text) > common)
    throw InputError("{} has {} but {} has {}; line n of one must go with line n of the other",
                     first.name, counted(first.all, "line"), second.name, with_commas(second.all));
  return common;
}

}  // namespace proa::io
