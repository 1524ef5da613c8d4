#pragma once

#include <vector>

#include "base/share.hpp"
#include "model/model.hpp"

namespace proa {

/// Cuts a list into `parts` runs, none empty, so that the costliest is as cheap as it can be.
std::vector<Range> balanced_cut(const std::vector<double>& costs, Index parts);

/// The blocks of each stage: as the deck lists them, or balanced by multiply-adds at the deck's
/// longest lengths. With a split rank, each stack is balanced over its own stages.
std::vector<Range> cut_into_stages(const Model& model, const Config& config);

}  // namespace proa
