#pragma once

#include <optional>

#include "io/records/record_reader.hpp"
#include "parallel/communicator.hpp"

namespace proa::cli {

/// Reads texts on rank 0, which alone has the job's standard input, and broadcasts them. Each is a
/// line, or the field of a record. The constructor and `next` are collective.
class LineFeed {
 public:
  /// What to make of a field that is a list.
  enum class Lists { joined, first };

  /// A regular file is validated in full at once.
  LineFeed(std::string path, io::RecordQuery query, Lists lists,
           const parallel::Communicator& world);

  /// The number of texts. Only rank 0 knows it, and not for a pipe.
  const std::optional<io::LineCount>& count() const { return count_; }

  enum class Wait { for_one, for_all };
  /// Returns up to `most` texts, or none at the end of the input. With `for_one`, it waits for only
  /// the first one of a pipe. A bad record in a pipe is reported, and comes back blank.
  std::vector<std::string> next(Index most, Wait wait);

  /// The bad records so far. Only rank 0 knows it.
  Index bad_records() const { return bad_records_; }

 private:
  std::string text_of(const io::Record& record) const;
  io::LineCount count_texts() const;

  std::string path_;
  io::RecordQuery query_;
  Lists lists_;
  const parallel::Communicator& world_;
  std::optional<io::LineCount> count_;
  std::unique_ptr<io::RecordReader> reader_;
  Index bad_records_ = 0;
};

}  // namespace proa::cli
