#pragma once

#include <functional>
#include <vector>

#include "model/placement.hpp"
#include "plan/estimate.hpp"

namespace proa::plan {

/// Cuts `items` into `parts` non-empty ranges, minimising the cost of the most expensive one. As a
/// range grows, its cost must not fall, and `fits` must not turn from false to true. The result is
/// empty if no cut fits.
std::vector<Range> balanced_cut(Range items, Index parts, const std::function<double(Range)>& cost,
                                const std::function<bool(Range, Index part)>& fits = {});

/// Unless the deck lists the cuts, they minimise the slowest chunk's time. With one chunk a stage
/// they do so within the memory limit, if any cut fits. With a split rank, the encoder and the
/// decoder are each balanced over their own stages.
model::PipelineCut cut_into_stages(const Estimate& estimate);

}  // namespace proa::plan
