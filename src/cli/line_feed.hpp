#pragma once

#include <optional>

#include "io/line_reader.hpp"
#include "parallel/communicator.hpp"

namespace proa::cli {

/// Input that rank 0 reads, since it alone has the job's standard input, and that all ranks get.
/// Every call is collective.
class LineFeed {
 public:
  /// A regular file is checked whole at once.
  LineFeed(std::string path, const parallel::Communicator& world);

  /// Known on rank 0, and not for a pipe.
  const std::optional<io::LineCount>& count() const { return count_; }

  enum class Wait { for_one, for_all };
  /// Up to `most` lines, and none at the end.
  std::vector<std::string> next(Index most, Wait wait);

 private:
  std::string path_;
  const parallel::Communicator& world_;
  std::optional<io::LineCount> count_;
  std::optional<io::LineReader> reader_;
};

}  // namespace proa::cli
