#pragma once

#include "deck/config.hpp"
#include "model/model.hpp"
#include "plan/hardware.hpp"

namespace proa::plan {

/// The seconds that one micro-batch takes.
struct PassTimes {
  double forward = 0, backward = 0, weights = 0;

  double total() const { return forward + backward + weights; }
};

struct StageMemory {
  Index parameters = 0;
  /// Weights, gradients and optimiser state.
  double state = 0;
  /// At their peak, with gradients and scratch.
  double activations = 0;

  double total() const { return state + activations; }
};

/// The time and the memory that any slice of a model would take on a rank. Time goes by the deck's
/// mean lengths, and memory by its longest. The model and the deck must outlive it.
class Estimate {
 public:
  /// `model` is that of the first tensor rank, which has the largest shards.
  Estimate(const model::Model& model, const deck::Config& config, Hardware hardware,
           Index replicas);

  const model::Model& model() const { return model_; }
  const parallel::LayoutConfig& layout() const { return config_.layout; }
  const Hardware& hardware() const { return hardware_; }
  const model::Lengths& longest() const { return longest_; }
  Index replicas() const { return replicas_; }
  /// Of the replica with the most samples.
  Index micro_batches() const { return micro_batches_; }
  /// The bytes that a rank's tensors may take; infinite if nothing says.
  double memory_limit() const;

  PassTimes times(Range blocks) const;
  /// `deferred` is as in `Stage::most_deferred`.
  StageMemory memory(Range blocks, Index stage, Index deferred) const;
  Index most_deferred(Range blocks, Index stage) const;
  /// Of a micro-batch, as it enters a block.
  double crossing_bytes(Index block) const;

 private:
  struct BlockFigures {
    PassTimes times;
    /// Bytes, of a micro-batch.
    double input = 0, kept = 0, deferred = 0, scratch = 0, logits = 0;
    StageMemory own_buffers;
  };

  double stream_bytes(const std::optional<model::StreamShape>& shape, const model::Lengths& lengths,
                      bool shared) const;
  StageMemory state_of(const model::ParameterBuffer& buffer) const;
  BlockFigures figures_of(Index block) const;

  const model::Model& model_;
  const deck::Config& config_;
  Hardware hardware_;
  Index replicas_, micro_batches_;
  /// In the largest micro-batch, and in a mean one.
  double most_samples_, mean_samples_;
  double value_bytes_;
  model::Lengths longest_, mean_;
  std::vector<BlockFigures> blocks_;
  /// Those that several blocks use, and that a stage holds once.
  std::vector<const model::ParameterBuffer*> tied_;
};

}  // namespace proa::plan
