#pragma once

#include <vector>

#include "deck/config.hpp"

namespace proa {

/// Of classes or scores, as scikit-learn and SciPy define it. What has no value, such as the
/// correlation of a constant, is 0. The two lists have one length, above zero.
double label_score(Metric metric, const std::vector<double>& predicted,
                   const std::vector<double>& truth,
                   MetricConfig::Average average = MetricConfig::Average::binary);

}  // namespace proa
