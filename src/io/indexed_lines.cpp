#include "io/indexed_lines.hpp"

#include <filesystem>

#include "base/errors.hpp"
#include "base/words.hpp"

namespace proa::io {

IndexedLines::IndexedLines(const std::string& path) : count_{path} {
  constexpr std::size_t bytes_a_write = 1 << 20;
  LineReader reader(path);
  bool copies = false;
  std::string unwritten;
  std::int64_t copied = 0;
  for (std::string line; reader.next(line);) {
    require_utf8(line, path, reader.line_number());
    if (!file_) {
      copies = !reader.stored_offset() || !std::filesystem::is_regular_file(path);
      file_ = copies ? std::make_unique<OpenFile>() : std::make_unique<OpenFile>(path);
    }
    if (count_.all++ % group_lines == 0)
      starts_.push_back(copies ? copied : *reader.stored_offset());
    if (!trimmed(line).empty()) count_.to_last_text = count_.all;
    if (!copies) continue;
    copied += std::ssize(line) + 1;
    if ((unwritten.append(line) += '\n').size() >= bytes_a_write)
      file_->append(std::exchange(unwritten, {}));
  }
  if (copies) file_->append(unwritten);
  starts_.push_back(copies ? copied : reader.bytes_read());
}

std::string IndexedLines::line(std::int64_t number) const {
  const std::int64_t group = number / group_lines;
  const std::string text = file_->read(starts_[group], starts_[group + 1] - starts_[group]);
  std::size_t start = 0;
  for (std::int64_t passed = 0; passed < number % group_lines; ++passed)
    if ((start = text.find('\n', start) + 1) == 0)
      throw InputError("{} has changed since it was opened", count_.name);
  std::string line = text.substr(start, text.find('\n', start) - start);
  while (line.ends_with('\r')) line.pop_back();
  return line;
}

}  // namespace proa::io
