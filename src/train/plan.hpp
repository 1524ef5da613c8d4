#pragma once

#include <string>
#include <utility>
#include <vector>

#include "model/model.hpp"

namespace proa {

/// One rank of a stage: the tensor rank with the largest shards, on the replica with the most work.
struct StagePlan {
  Range blocks;
  Index parameters = 0;
  /// The stage's share of the multiply-adds.
  double work = 0;
  /// Weights, gradients and optimiser state.
  Index state_bytes = 0;
  Index activation_bytes = 0;

  Index peak_bytes() const { return state_bytes + activation_bytes; }
};

/// What a run would need if every sample had the deck's longest lengths. Memory is an estimate of
/// the tensors alone.
struct Plan {
  /// Parameters of the embeddings, the encoder, the decoder and the head.
  std::vector<std::pair<std::string, Index>> parts;
  double flops_per_step = 0;
  std::vector<StagePlan> stages;
};

/// `model` is that of the first tensor rank.
Plan make_plan(const Model& model, const Config& config, Index ranks);

}  // namespace proa
