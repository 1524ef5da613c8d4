#pragma once

#include "io/records/record_reader.hpp"
#include "scores/scores.hpp"

namespace proa::cli {

/// A file with one record for each sentence that is scored.
struct ScoredFile {
  ScoredFile(const std::string& path, const io::RecordQuery& query);

  /// Each record's texts. A TMX unit that lacks the language has none.
  scores::References texts;
  io::LineCount count;
};

}  // namespace proa::cli
