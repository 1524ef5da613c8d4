#include "io/indexed_lines.hpp"

#include <unistd.h>

#include <filesystem>

#include "base/errors.hpp"
#include "base/words.hpp"

namespace proa::io {
namespace {

/// All decoded copies lie end to end in one temporary file.
std::shared_ptr<const OpenFile> shared_scratch_file() {
  static std::weak_ptr<const OpenFile> existing;
  std::shared_ptr<const OpenFile> file = existing.lock();
  if (!file) existing = file = std::make_shared<const OpenFile>();
  return file;
}

/// Returns null once a quarter of the process's descriptors are taken. MPI needs the rest.
std::shared_ptr<const OpenFile> keep_open_if_possible(const std::string& path) {
  static std::vector<std::weak_ptr<const OpenFile>> kept;
  std::erase_if(kept, [](const auto& file) { return file.expired(); });
  if (std::ssize(kept) >= sysconf(_SC_OPEN_MAX) / 4) return nullptr;
  auto file = std::make_shared<const OpenFile>(path);
  kept.emplace_back(file);
  return file;
}

}  // namespace

IndexedLines::IndexedLines(const std::string& path)
    : count_{path}, watched_(std::make_shared<WatchedFile>(path)) {
  constexpr std::size_t bytes_a_write = 1 << 20;
  LineReader reader(path);
  // We cannot seek in a pipe, or in compressed or re-encoded text, so those are copied to a file.
  bool uses_copy = false;
  std::string unwritten;
  std::int64_t copy_end = 0;
  std::uint64_t checksum = 0;
  for (std::string line; reader.next(line);) {
    require_utf8(line, path, reader.line_number());
    if (count_.all == 0) {
      uses_copy = !reader.stored_offset() || !std::filesystem::is_regular_file(path);
      file_ = uses_copy ? shared_scratch_file() : keep_open_if_possible(path);
      if (uses_copy) copy_end = file_->size();
    }
    if (count_.all++ % group_lines == 0)
      starts_.push_back(uses_copy ? copy_end : *reader.stored_offset());
    if (!trimmed(line).empty()) count_.to_last_text = count_.all;
    checksum = extend_checksum(checksum, line += '\n');
    if (!uses_copy) continue;
    copy_end += std::ssize(line);
    if (unwritten.append(line).size() >= bytes_a_write) file_->append(std::exchange(unwritten, {}));
  }
  if (uses_copy) file_->append(unwritten);
  starts_.push_back(uses_copy ? copy_end : reader.bytes_read());
  watched_->set_text_checksum(checksum);
}

std::string IndexedLines::line(std::int64_t number) const {
  const std::int64_t group = number / group_lines;
  const std::int64_t length = starts_[group + 1] - starts_[group];
  const std::string text = file_ ? file_->read(starts_[group], length)
                                 : OpenFile(count_.name).read(starts_[group], length);
  std::size_t start = 0;
  for (std::int64_t passed = 0; passed < number % group_lines; ++passed)
    if ((start = text.find('\n', start) + 1) == 0)
      throw InputError("{} has changed since it was opened", count_.name);
  std::string line = text.substr(start, text.find('\n', start) - start);
  while (line.ends_with('\r')) line.pop_back();
  return line;
}

}  // namespace proa::io
