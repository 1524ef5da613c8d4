#pragma once

#include <optional>

#include "parallel/communicator.hpp"
#include "text/line_reader.hpp"

namespace proa {

/// Input that rank 0 reads, since it alone has the job's standard input, and that all ranks get.
/// Every call is collective.
class LineFeed {
 public:
  /// A regular file is checked whole at once.
  LineFeed(std::string path, const Communicator& world);

  /// Known on rank 0, and not for a pipe.
  const std::optional<LineCount>& count() const { return count_; }

  enum class Wait { for_one, for_all };
  /// Up to `most` lines, and none at the end.
  std::vector<std::string> next(Index most, Wait wait);

 private:
  std::string path_;
  const Communicator& world_;
  std::optional<LineCount> count_;
  std::optional<LineReader> reader_;
};

}  // namespace proa
