#include "cli/line_feed.hpp"

#include <filesystem>

#include "base/console.hpp"
#include "base/errors.hpp"
#include "base/packing.hpp"
#include "base/words.hpp"

namespace proa::cli {

LineFeed::LineFeed(std::string path, io::RecordQuery query, Lists lists,
                   const parallel::Communicator& world)
    : path_(std::move(path)), query_(std::move(query)), lists_(lists), world_(world) {
  world_.on_first_rank([&] {
    std::error_code unreadable;
    if (path_ == "-" || std::filesystem::is_other(path_, unreadable)) return;
    count_ = count_texts();
  });
}

std::string LineFeed::text_of(const io::Record& record) const {
  if (record.fields.empty() || record.fields.front().empty()) return {};
  return lists_ == Lists::joined ? join(record.fields.front(), " ") : record.fields.front().front();
}

io::LineCount LineFeed::count_texts() const {
  io::LineCount count{path_};
  const std::unique_ptr<io::RecordReader> reader = io::open_records(path_, query_);
  while (const std::optional<io::Record> record = reader->next()) {
    if (record->fault != io::Record::Fault::none)
      throw InputError("{}", record->describe_fault(path_));
    if (!record->is_padding) ++count.all;
    if (!trimmed(text_of(*record)).empty()) count.to_last_text = count.all;
  }
  return count;
}

std::vector<std::string> LineFeed::next(Index most, Wait wait) {
  std::vector<std::string> texts;
  world_.on_first_rank([&] {
    if (!reader_) reader_ = io::open_records(path_, query_);
    while (std::ssize(texts) < most) {
      if (!texts.empty() && wait == Wait::for_one && reader_->input().would_wait()) break;
      const std::optional<io::Record> record = reader_->next();
      if (!record) break;
      if (record->fault != io::Record::Fault::none) {
        console::write_error(record->describe_fault(reader_->input().name()));
        ++bad_records_;
      }
      if (!record->is_padding) texts.push_back(text_of(*record));
    }
  });
  std::string packed = pack(std::move(texts));
  world_.broadcast(packed);
  return unpack<std::vector<std::string>>(packed);
}

}  // namespace proa::cli
