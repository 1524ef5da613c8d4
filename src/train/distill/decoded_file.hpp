#pragma once

#include <map>
#include <string>

#include "kernels/runtime/tensor.hpp"

namespace proa::train {

/// A JSON Lines file of the teacher's pairs. It grows in steps that survive a kill, since a small
/// file beside it records how much of it is complete, and what it was made from.
class DecodedFile {
 public:
  /// Each setting or input that decides the pairs, by a name that a user knows.
  using Origin = std::map<std::string, std::string>;
  /// How many sources met each outcome.
  using Counts = std::map<std::string, Index>;

  /// Reads the record, if there is one. It writes nothing.
  explicit DecodedFile(std::string path);

  const std::string& path() const { return path_; }
  bool is_begun() const { return !origin_.empty(); }
  bool is_complete() const { return is_complete_; }
  Index sources_done() const { return sources_done_; }
  const Origin& origin() const { return origin_; }
  const Counts& counts() const { return counts_; }

  /// Prepares to append. Whatever an earlier job wrote after its last complete step is cut off.
  void begin(const Origin& origin);
  void append(const std::string& lines, Index sources, const Counts& counts);
  void finish();

 private:
  void write_record() const;

  std::string path_, record_path_;
  Origin origin_;
  Counts counts_;
  Index sources_done_ = 0;
  Index bytes_ = 0;
  bool is_complete_ = false;
};

}  // namespace proa::train
