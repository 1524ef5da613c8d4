#pragma once

#include <vector>

namespace proa::scores {

enum class Metric {
  exact_match,
  accuracy,
  f1,
  matthews,
  pearson,
  spearman,
  bleu,
  chrf,
  rouge_1,
  rouge_2,
  rouge_l,
  rouge_l_sum
};

/// Whether the metric compares texts by their n-grams, on a scale from 0 to 100.
constexpr bool is_text_metric(Metric metric) { return metric >= Metric::bleu; }

/// The metric's name in logs, without the "val_" prefix.
const char* name_of(Metric metric);

/// How F1 combines the classes.
enum class F1Average { binary, macro, micro };

/// Computes a metric over classes or regression scores, as scikit-learn and SciPy define it. An
/// undefined result, such as the correlation with a constant, is 0. The lists must have the same
/// nonzero length.
double label_score(Metric metric, const std::vector<double>& predicted,
                   const std::vector<double>& truth, F1Average average = F1Average::binary);

}  // namespace proa::scores
