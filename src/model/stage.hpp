#pragma once

#include <any>
#include <span>
#include <vector>

#include "model/model.hpp"
#include "model/parameters/weight_store.hpp"
#include "parallel/compute_context.hpp"

namespace proa::model {

/// Where the parts of a model go. The planner chooses it (plan/placement.hpp).
struct Placement {
  /// The blocks of each pipeline stage.
  std::vector<Range> stages;
  /// The value of `Stage::most_deferred` for this rank's stage.
  Index most_deferred = 0;
  bool shards_optimizer = false;
};

/// This rank's part of the model: the blocks of its pipeline stage, and its shards of their
/// weights.
class Stage {
 public:
  /// What each block keeps for backward, or from one decoding step to the next.
  using Tape = std::vector<std::any>;

  /// Collective. The weights start as zeros.
  Stage(const ModelSpec& spec, EmbeddingRows vocabulary, parallel::Grid grid,
        const Placement& placement);

  const parallel::Grid& grid() const { return grid_; }
  const Model& model() const { return model_; }
  ParameterSet& parameters() { return model_.parameters(); }
  WeightStore& weights() { return weights_; }
  const std::vector<Range>& all_stages() const { return stages_; }
  Range blocks() const { return stages_[grid_.pipeline.rank()]; }

  /// The maximum number of micro-batches whose weight gradients may be deferred, for a zero-bubble
  /// schedule. With 0, backward computes them at once.
  Index most_deferred() const { return most_deferred_; }

  Pass new_pass(std::span<const Sample> samples, bool training = false) const;

  /// A callback that is called after each block finishes.
  using Progress = std::function<void(Index block)>;

  /// Runs the blocks in `blocks` that this stage holds. If `tape` is null, nothing is saved for
  /// backward. Otherwise `blocks` must cover the whole stage.
  void forward(const Pass& pass, Range blocks, Activations& x, Tape* tape,
               const Progress& done = {}) const;
  /// Runs the stage's blocks in reverse, and frees each tape entry once it has been used.
  void backward(const Pass& pass, Activations& d, Tape& tape, const Progress& done) const;
  /// One decoding step through the decoder's blocks on this stage.
  void step(const Pass& pass, Activations& x, Tape& caches) const;

  /// Allocates the tensors in which to receive the activations, or gradients, that cross a
  /// boundary.
  Activations allocate(const Pass& pass, const Boundary& boundary) const;

 private:
  void forward_block(const Pass& pass, Index block, Activations& x, std::any& saved) const;
  void backward_block(const Pass& pass, Index block, Activations& d, const std::any& saved) const;

  parallel::Grid grid_;
  Model model_;
  std::vector<Range> stages_;
  std::vector<Model::Run> runs_;
  Index most_deferred_;
  WeightStore weights_;
};

/// Appends to `messages` one message for each of `hidden`, `memory` and `shortcut` that is present.
void add_messages(const Activations& streams, int peer, std::vector<parallel::Message>& messages);

}  // namespace proa::model
