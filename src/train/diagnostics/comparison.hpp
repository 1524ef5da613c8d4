#pragma once

#include <string>
#include <vector>

#include "parallel/compute_context.hpp"
#include "train/run/run_deck.hpp"

namespace proa::train {

/// The worst error of one kind.
struct Discrepancy {
  std::string measure;
  double error = 0;
  double limit = 0;
  /// The tensor that has it, if there is a choice.
  std::string where;
};

/// Runs forward and backward on a dump of NeMo's weights, batch and results, and measures how far
/// ours are from them. Collective; every rank gets the answer. A pretrained model only runs
/// forward.
std::vector<Discrepancy> compare_with_dump(const std::string& folder, const RunDeck& deck,
                                           const parallel::ComputeContext& context);

}  // namespace proa::train
