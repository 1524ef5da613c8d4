#pragma once

#include <vector>

namespace proa::scores {

enum class Metric { exact_match, accuracy, f1, matthews, pearson, spearman };

/// As it is logged, after "val_".
const char* name_of(Metric metric);

/// How F1 combines the classes.
enum class F1Average { binary, macro, micro };

/// Of classes or scores, as scikit-learn and SciPy define it. What has no value, such as the
/// correlation of a constant, is 0. The two lists have one length, above zero.
double label_score(Metric metric, const std::vector<double>& predicted,
                   const std::vector<double>& truth, F1Average average = F1Average::binary);

}  // namespace proa::scores
