#pragma once

#include <any>
#include <span>
#include <vector>

#include "model/model.hpp"
#include "model/parameters/weight_store.hpp"
#include "parallel/compute_context.hpp"

namespace proa::model {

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
  const PipelineCut& cut() const { return cut_; }
  /// The blocks of each of this stage's chunks. Below, a `chunk` is an index into these.
  const std::vector<Range>& chunks() const { return chunks_; }
  /// The stages that hold the chunk before and the chunk after any of this one's.
  int previous_stage() const { return (grid_.pipeline.rank() + cut_.stages - 1) % cut_.stages; }
  int next_stage() const { return (grid_.pipeline.rank() + 1) % cut_.stages; }

  /// The maximum number of backward passes whose weight gradients may be deferred, for a
  /// zero-bubble schedule. With 0, backward computes them at once.
  Index most_deferred() const { return most_deferred_; }

  Pass new_pass(std::span<const Sample> samples, bool training = false) const;

  /// If `tape` is null, nothing is saved for backward.
  void forward(const Pass& pass, Index chunk, Activations& x, Tape* tape) const;
  /// Runs the chunk's blocks in reverse, and frees each tape entry once it has been used.
  void backward(const Pass& pass, Index chunk, Activations& d, Tape& tape) const;
  /// For decoding: `encode` runs the chunk's part of the encoder, and `step` takes one step through
  /// its part of the decoder.
  void encode(const Pass& pass, Index chunk, Activations& x) const;
  void step(const Pass& pass, Index chunk, Activations& x, Tape& caches) const;

  /// Allocates the tensors in which to receive the activations, or gradients, that cross a
  /// boundary.
  Activations allocate(const Pass& pass, const Boundary& boundary) const;

 private:
  void forward_block(const Pass& pass, Index block, Activations& x, std::any& saved) const;
  void backward_block(const Pass& pass, Index block, Activations& d, const std::any& saved) const;

  parallel::Grid grid_;
  Model model_;
  PipelineCut cut_;
  std::vector<Range> chunks_;
  /// The runs of each chunk.
  std::vector<std::vector<Model::Run>> runs_;
  Index most_deferred_;
  WeightStore weights_;
};

/// Appends to `messages` one message for each of `hidden`, `memory` and `shortcut` that is present.
void add_messages(const Activations& streams, int peer, std::vector<parallel::Message>& messages);

}  // namespace proa::model
