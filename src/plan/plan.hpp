#pragma once

#include <string>
#include <utility>
#include <vector>

#include "plan/estimate.hpp"

namespace proa::plan {

/// One rank of a stage: the tensor rank with the largest shards, on the replica with the most work.
struct StagePlan {
  Range blocks;
  /// Its share of the multiply-adds, and of the estimated time.
  double work = 0, time = 0;
  StageMemory memory;
};

struct Plan {
  std::vector<StagePlan> stages;
  /// Of the largest rank, with what the machine reserves.
  double peak_bytes = 0;
  bool fits = true;

  std::vector<Range> cut() const;
};

Plan make_plan(const Estimate& estimate);

/// Of the embeddings, the encoder, the decoder and the head.
std::vector<std::pair<std::string, Index>> parameters_by_part(
    const model::ParameterSet& parameters);

struct PlannedLayout {
  deck::Config config;
  Plan plan;
  /// Simulated.
  double step_seconds = 0;
};

/// The best layout that fits for each tensor and pipeline size, fastest first.
std::vector<PlannedLayout> search_layouts(const deck::Config& config, model::EmbeddingRows rows,
                                          const Hardware& hardware, Index ranks);

/// The overrides that give the deck of `from` the layout of `to`.
std::vector<std::string> layout_overrides(const deck::Config& from, const deck::Config& to);

}  // namespace proa::plan
