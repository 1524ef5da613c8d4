#pragma once

#include <optional>
#include <string>
#include <vector>

#include "deck/glue.hpp"
#include "io/records/tab_separated.hpp"

namespace proa::tasks {

struct Example {
  /// One text, or two for a sentence-pair task.
  std::vector<std::string> texts;
  /// The label: a class index or a regression score. Test files and pairs of texts have none.
  std::optional<double> label;
  /// The right outputs, for an example from a pair of texts. The loss is that of the first.
  std::vector<std::string> outputs;
  /// The example's index in a GLUE submission, and its language in XNLI.
  std::int64_t index = 0;
  std::string language;
};

/// Reads a task's .tsv, finding the columns by their headers. Broken rows throw an error with their
/// count and line numbers, except that QQP's known short rows are skipped with a warning.
std::vector<Example> read_glue_table(const std::string& path, const deck::GlueTask& task,
                                     io::Quotes quotes, std::string_view quotes_key);

}  // namespace proa::tasks
