#pragma once

#include <optional>
#include <string>
#include <vector>

#include "deck/glue.hpp"

namespace proa::tasks {

struct Example {
  /// One or two.
  std::vector<std::string> texts;
  /// The class or the score; absent in a test file, and in aligned text.
  std::optional<double> answer;
  /// Of aligned text.
  std::string output;
  /// Its number in a submission, and XNLI's language.
  std::int64_t index = 0;
  std::string language;
};

/// Finds the columns by their headers. Throws, with their count and lines, if rows are broken;
/// QQP's known short rows are only skipped, with a warning.
std::vector<Example> read_glue_table(const std::string& path, const deck::GlueTask& task);

}  // namespace proa::tasks
