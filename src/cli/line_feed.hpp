#pragma once

#include <optional>

#include "io/line_reader.hpp"
#include "parallel/communicator.hpp"

namespace proa::cli {

/// Reads lines on rank 0, which alone has the job's standard input, and broadcasts them. The
/// constructor and `next` are collective.
class LineFeed {
 public:
  /// A regular file is validated in full at once.
  LineFeed(std::string path, const parallel::Communicator& world);

  /// The number of lines. Only rank 0 knows it, and not for a pipe.
  const std::optional<io::LineCount>& count() const { return count_; }

  enum class Wait { for_one, for_all };
  /// Returns up to `most` lines, or none at the end of the input. With `for_one`, it waits for only
  /// the first line of a pipe.
  std::vector<std::string> next(Index most, Wait wait);

 private:
  std::string path_;
  const parallel::Communicator& world_;
  std::optional<io::LineCount> count_;
  std::optional<io::LineReader> reader_;
};

}  // namespace proa::cli
