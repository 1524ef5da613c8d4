#include "io/line_reader.hpp"

#include <unicode/unistr.h>

#include <algorithm>
#include <array>

#include "base/errors.hpp"
#include "base/words.hpp"
#include "io/byte_source.hpp"
#include "io/characters.hpp"

namespace proa::io {
namespace {

using namespace std::string_view_literals;

std::string name_of(const std::string& path) { return path == "-" ? "standard input" : path; }

void refuse_other_formats(const std::string& name, std::string_view start) {
  constexpr std::array<std::pair<std::string_view, const char*>, 4> formats{{
      {"\xFD\x37\x7A\x58\x5A"sv, "compressed with xz"},
      {"PK\x03\x04"sv, "a zip archive"},
      {"\x89HDF"sv, "an HDF5 file"},
      {"\xFF\xFE\0\0"sv, "UTF-32"},
  }};
  for (const auto& [magic, what] : formats)
    if (start.starts_with(magic))
      throw InputError("{} is {}; give UTF-8 text, plain, gzip or zstd", name, what);
  if (start.starts_with("BZh") &&
      start.substr(std::min<std::size_t>(4, start.size())).starts_with("1AY&SY"))
    throw InputError("{} is compressed with bzip2; give UTF-8 text, plain, gzip or zstd", name);
  if (start.size() > 512 && start.substr(257, 5) == "ustar" && start[99] == 0)
    throw InputError("{} is a tar archive; unpack it, and name the files in it", name);
  if (start.size() >= 4 && start[0] != 0 && start[1] == 0 && start[2] != 0 && start[3] == 0)
    throw InputError("{} looks like UTF-16 with no byte-order mark; save it as UTF-8", name);
}

}  // namespace

/// The file's text as UTF-8, a block at a time.
class LineReader::Source {
 public:
  Source(const std::string& path, const std::string& name) : name_(name), bytes_(path, name) {}

  const ByteSource& bytes() const { return bytes_; }
  bool is_plain() const { return encoding_ == Encoding::utf8 && !bytes_.is_compressed(); }
  std::int64_t mark_length() const { return mark_length_; }

  /// Appends a block to `text`. False at the end.
  bool append_to(std::string& text) {
    std::string block = bytes_.next_block();
    if (block.empty()) {
      if (!held_units_.isEmpty() || !held_byte_.empty())
        throw InputError("{} ends in the middle of a UTF-16 character", name_);
      return false;
    }
    if (!std::exchange(started_, true)) take_byte_order_mark(block);
    if (encoding_ == Encoding::utf8)
      text += block;
    else
      append_utf16(held_byte_ + block, text);
    return true;
  }

 private:
  enum class Encoding { utf8, utf16_little, utf16_big };

  void take_byte_order_mark(std::string& block) {
    if (block.starts_with("\xFF\xFE")) encoding_ = Encoding::utf16_little;
    if (block.starts_with("\xFE\xFF")) encoding_ = Encoding::utf16_big;
    refuse_other_formats(name_, block);
    if (encoding_ != Encoding::utf8) mark_length_ = 2;
    if (block.starts_with("\xEF\xBB\xBF")) mark_length_ = 3;
    block.erase(0, mark_length_);
  }

  void append_utf16(const std::string& block, std::string& text) {
    held_byte_ = block.substr(block.size() / 2 * 2);
    icu::UnicodeString units = std::exchange(held_units_, {});
    const std::size_t high = encoding_ == Encoding::utf16_little ? 1 : 0;
    for (std::size_t i = 0; i + 1 < block.size(); i += 2)
      units.append(static_cast<char16_t>(static_cast<std::uint8_t>(block[i + high]) * 256 +
                                         static_cast<std::uint8_t>(block[i + 1 - high])));
    const std::int32_t last = units.length() - 1;
    if (last >= 0 && U16_IS_LEAD(units[last])) {
      held_units_.append(units[last]);
      units.truncate(last);
    }
    for (std::int32_t i = 0; i < units.length(); ++i)
      if (U_IS_SURROGATE(units.char32At(i)))
        throw InputError("{} is not valid UTF-16: it holds half a surrogate pair", name_);
    units.toUTF8String(text);
  }

  std::string name_;
  ByteSource bytes_;
  Encoding encoding_ = Encoding::utf8;
  icu::UnicodeString held_units_;  // the first half of a surrogate pair that spans two blocks
  std::string held_byte_;          // the first byte of a code unit that spans two blocks
  std::int64_t mark_length_ = 0;
  bool started_ = false;
};

LineReader::LineReader(const std::string& path)
    : name_(name_of(path)), source_(std::make_unique<Source>(path, name_)) {}

LineReader::~LineReader() = default;

bool LineReader::next(std::string& line) {
  std::size_t end = buffer_.find('\n', consumed_);
  while (end == std::string::npos) {
    buffer_start_ += static_cast<std::int64_t>(consumed_);
    buffer_.erase(0, std::exchange(consumed_, 0));
    const std::size_t searched = buffer_.size();
    if (searched > longest_line)
      throw InputError("{}:{}: the line is longer than the limit of {}", name_, line_number_ + 1,
                       readable_bytes(longest_line));
    if (source_->append_to(buffer_))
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

std::int64_t LineReader::bytes_read() const { return source_->bytes().bytes_read(); }

bool LineReader::would_wait() const {
  return buffer_.find('\n', consumed_) == std::string::npos && source_->bytes().would_wait();
}

std::optional<std::int64_t> LineReader::stored_offset() const {
  if (!source_->is_plain()) return std::nullopt;
  return source_->mark_length() + line_start_;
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
    throw InputError("{} has {} but {} has {}; line n of one must answer line n of the other",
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
