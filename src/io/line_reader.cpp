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
    buffer_start_ += static_cast<std::int64_t>(consumed_);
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
  line_start_ = buffer_start_ + static_cast<std::int64_t>(consumed_);
  line.assign(buffer_, consumed_, end - consumed_);
  consumed_ = std::min(end + 1, buffer_.size());
  ++line_number_;

  if (line_number_ == 1 && unterminated && trimmed(line).find('\r') != std::string::npos)
    throw InputError("{} ends its lines with CR alone; convert it with tr '\\r' '\\n'", name_);
  while (line.ends_with('\r')) line.pop_back();
  return true;
}

std::int64_t LineReader::bytes_read() const { return source_.file().bytes_read(); }

bool LineReader::would_wait() const {
  return buffer_.find('\n', consumed_) == std::string::npos && source_.file().would_wait();
}

std::optional<std::int64_t> LineReader::stored_offset() const {
  if (!source_.is_plain()) return std::nullopt;
  return source_.mark_length() + line_start_;
}

void require_utf8(std::string_view line, const std::string& path, std::int64_t number) {
  for_each_character(line, [&](std::string_view bytes, UChar32 code_point) {
    if (code_point < 0)
      throw InputError(
          "{}:{}: byte {} (0x{:02X}) is not UTF-8; convert the file, as with iconv -t UTF-8",
          name_of(path), number, bytes.data() - line.data() + 1,
          static_cast<unsigned char>(bytes[0]));
  });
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

std::vector<std::vector<std::string>> read_aligned(const std::vector<std::string>& paths) {
  std::vector<std::vector<std::string>> files;
  std::vector<LineCount> counts;
  for (const std::string& path : paths) {
    const auto& lines = files.emplace_back(read_lines(path));
    LineCount& count =
        counts.emplace_back(LineCount{name_of(path), std::ssize(lines), std::ssize(lines)});
    while (count.to_last_text > 0 && trimmed(lines[count.to_last_text - 1]).empty())
      --count.to_last_text;
  }
  const LineCount shortest = std::ranges::min(counts, {}, &LineCount::all);
  for (std::size_t i = 0; i < files.size(); ++i)
    files[i].resize(aligned_count(counts[i], shortest));
  return files;
}

}  // namespace proa::io
