#include "deck/glue.hpp"

#include <algorithm>
#include <array>

#include "base/words.hpp"

namespace proa::deck {

const std::vector<GlueTask>& glue_tasks() {
  using Words = std::vector<std::string>;
  using Metrics = std::vector<scores::Metric>;
  static const Words pair{"sentence1", "sentence2"};
  static const Words binary{"0", "1"};
  static const Words two_way{"entailment", "not_entailment"};
  static const Words three_way{"contradiction", "entailment", "neutral"};
  static const Metrics accuracy{scores::Metric::accuracy};
  static const Metrics with_f1{scores::Metric::accuracy, scores::Metric::f1};
  static const std::vector<GlueTask> tasks{
      {"cola",
       "CoLA",
       {"sentence"},
       "label",
       binary,
       {scores::Metric::matthews},
       {"unacceptable", "acceptable"}},
      {"sst-2", "SST-2", {"sentence"}, "label", binary, accuracy, {"negative", "positive"}},
      {"mrpc",
       "MRPC",
       {"#1 String", "#2 String"},
       "Quality",
       binary,
       with_f1,
       {"not_equivalent", "equivalent"}},
      {"sts-b", "STS-B", pair, "score", {}, {scores::Metric::pearson, scores::Metric::spearman}},
      {"qqp",
       "QQP",
       {"question1", "question2"},
       "is_duplicate",
       binary,
       with_f1,
       {"not_duplicate", "duplicate"}},
      {"mnli", "MNLI", pair, "gold_label", three_way, accuracy},
      {"mnli-mm", "MNLI", pair, "gold_label", three_way, accuracy},
      {"qnli", "QNLI", {"question", "sentence"}, "label", two_way, accuracy},
      {"rte", "RTE", pair, "label", two_way, accuracy},
      {"wnli", "WNLI", pair, "label", binary, accuracy, {"not_entailment", "entailment"}},
      {"xnli", "XNLI", pair, "gold_label", three_way, accuracy}};
  return tasks;
}

const GlueTask* find_glue_task(const std::string& name) {
  const auto found = std::ranges::find(glue_tasks(), lower_case(name), &GlueTask::name);
  return found == glue_tasks().end() ? nullptr : &*found;
}

}  // namespace proa::deck
