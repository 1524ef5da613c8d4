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
  /// The parameter with the worst error, if the measure covers several.
  std::string where;
};

/// Collective. Runs forward and backward on the weights and batch of a dump from NeMo, and measures
/// how far our results are from the dump's. Every rank gets the errors. A pretrained model runs
/// only forward.
std::vector<Discrepancy> compare_with_dump(const std::string& folder, const RunDeck& deck,
                                           const parallel::ComputeContext& context);

}  // namespace proa::train
