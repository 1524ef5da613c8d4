// The description of one of GLUE's tasks, or of XNLI. A user's own table is described in the same
// terms, with no name and no title.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "scores/label_scores.hpp"

namespace proa::deck {

struct GlueTask {
  std::string name;
  /// The task's name in a submission, which is also its folder in GLUE's download.
  std::string title;
  /// The column headers of its one or two texts, and of its label.
  std::vector<std::string> text_columns;
  std::string label_column;
  /// The labels in class order, as the files spell them. A regression task has none.
  std::vector<std::string> labels;
  std::vector<scores::Metric> metrics;
  /// The words for the classes in the T5 paper, if the labels are numbers.
  std::vector<std::string> class_words;

  /// The width of a classifier head: the number of classes, or 1 for regression.
  std::int64_t outputs() const { return labels.empty() ? 1 : std::ssize(labels); }
};

const std::vector<GlueTask>& glue_tasks();
/// Ignores case. Returns null if there is no such task.
const GlueTask* find_glue_task(const std::string& name);

}  // namespace proa::deck
