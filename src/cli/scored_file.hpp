#pragma once

#include "io/records/record_reader.hpp"
#include "scores/scores.hpp"

namespace proa::cli {

/// A file with one record for each sentence that is scored.
struct ScoredFile {
  ScoredFile(const std::string& path, const io::RecordQuery& query);

  /// Each record's texts. There is at least one.
  scores::References texts;
  io::LineCount count;
};

}  // namespace proa::cli
