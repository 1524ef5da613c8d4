#pragma once

#include <functional>
#include <vector>

#include "plan/estimate.hpp"

namespace proa::plan {

/// Cuts `items` into `parts` runs, none empty, so that the costliest is as cheap as it can be. A
/// run must not get cheaper, or come to fit, as it grows. Returns nothing if no cut fits.
std::vector<Range> balanced_cut(Range items, Index parts, const std::function<double(Range)>& cost,
                                const std::function<bool(Range, Index part)>& fits = {});

/// The blocks of each stage: as the deck lists them, or those that make the slowest stage fastest
/// within the limit on memory. Where nothing fits, time alone decides. With a split rank, each
/// stack is balanced over its own stages.
std::vector<Range> cut_into_stages(const Estimate& estimate);

}  // namespace proa::plan
