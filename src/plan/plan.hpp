#pragma once

#include <string>
#include <utility>
#include <vector>

#include "model/placement.hpp"
#include "plan/estimate.hpp"

namespace proa::plan {

/// The estimate for a stage's busiest rank: the tensor rank with the largest shards, on the replica
/// with the most work.
struct StagePlan {
  std::vector<Range> chunks;
  /// The stage's fraction of the model's multiply-adds, and of its estimated time.
  double work = 0, time = 0;
  StageMemory memory;
};

struct Plan {
  model::PipelineCut cut;
  std::vector<StagePlan> stages;
  /// The peak memory of the rank that needs the most, including `Hardware::reserved`.
  double peak_bytes = 0;
  bool fits = true;
};

Plan make_plan(const Estimate& estimate);

/// Counts the parameters of the embeddings, the encoder, the decoder and the head.
std::vector<std::pair<std::string, Index>> parameters_by_part(
    const model::ParameterSet& parameters);

/// The bytes of the weights and the optimiser's state in a checkpoint.
Index checkpoint_bytes(const model::ParameterSet& parameters,
                       const deck::OptimizerConfig& optimizer);

struct PlannedLayout {
  deck::Config config;
  Plan plan;
  /// The time of one step, according to `simulate_step`.
  double step_seconds = 0;
};

/// The best layout that fits for each tensor and pipeline size, fastest first.
std::vector<PlannedLayout> search_layouts(const deck::Config& config, model::EmbeddingRows rows,
                                          const Hardware& hardware, Index ranks);

/// Returns the command-line overrides that change the layout of `from` into that of `to`.
std::vector<std::string> layout_overrides(const deck::Config& from, const deck::Config& to);

}  // namespace proa::plan
