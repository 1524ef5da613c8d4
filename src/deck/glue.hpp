// What is known of each of GLUE's tasks, and of XNLI.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "scores/label_scores.hpp"

namespace proa::deck {

struct GlueTask {
  std::string name;
  /// In a submission, and of its folder in GLUE's download.
  std::string title;
  /// The headers of its one or two texts, and of its label.
  std::vector<std::string> text_columns;
  std::string label_column;
  /// In class order, as the files spell them. None for a score.
  std::vector<std::string> labels;
  std::vector<scores::Metric> metrics;

  /// Of a head: the classes, or 1 for a score.
  std::int64_t outputs() const { return labels.empty() ? 1 : std::ssize(labels); }
};

const std::vector<GlueTask>& glue_tasks();
/// In any case. Null if there is none.
const GlueTask* find_glue_task(const std::string& name);

}  // namespace proa::deck
