#include "cli/line_feed.hpp"

#include <filesystem>

#include "base/words.hpp"

namespace proa::cli {
namespace {

io::LineCount count_lines(const std::string& path) {
  io::LineCount count{path};
  io::LineReader reader(path);
  for (std::string line; reader.next(line);) {
    io::require_utf8(line, path, ++count.all);
    if (!trimmed(line).empty()) count.to_last_text = count.all;
  }
  return count;
}

}  // namespace

LineFeed::LineFeed(std::string path, const parallel::Communicator& world)
    : path_(std::move(path)), world_(world) {
  world_.on_first_rank([&] {
    std::error_code unreadable;
    if (path_ == "-" || std::filesystem::is_other(path_, unreadable)) return;
    count_ = count_lines(path_);
  });
}

std::vector<std::string> LineFeed::next(Index most, Wait wait) {
  std::string text;
  world_.on_first_rank([&] {
    if (!reader_) reader_.emplace(path_);
    std::string line;
    for (Index taken = 0; taken < most; ++taken) {
      if ((taken > 0 && wait == Wait::for_one && reader_->would_wait()) || !reader_->next(line))
        break;
      io::require_utf8(line, path_, reader_->line_number());
      text.append(line) += '\n';
    }
  });
  world_.broadcast(text);
  std::vector<std::string> lines = split(text, '\n');
  lines.pop_back();
  return lines;
}

}  // namespace proa::cli
