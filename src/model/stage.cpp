#include "model/stage.hpp"

#include <algorithm>

#include "kernels/runtime/phase.hpp"

namespace proa::model {
namespace {

/// Lets go of the streams that no later block reads.
void keep_only(const Boundary& boundary, Activations& x) {
  if (!boundary.hidden) x.hidden = {};
  if (!boundary.memory) x.memory = {};
  if (!boundary.shortcut) x.shortcut = {};
}

/// Applies `Pass::gather_sequence` or `scatter_sequence` to the activations that sequence
/// parallelism shards.
void regroup(const Pass& pass, Tensor (Pass::*change)(const Tensor&, Side) const,
             const Boundary& boundary, Activations& x) {
  if (boundary.hidden && x.hidden) x.hidden = (pass.*change)(x.hidden, boundary.hidden->side);
  if (boundary.shortcut && x.shortcut)
    x.shortcut = (pass.*change)(x.shortcut, boundary.shortcut->side);
}

}  // namespace

Stage::Stage(const ModelSpec& spec, EmbeddingRows vocabulary, parallel::Grid grid,
             const Placement& placement)
    : grid_(std::move(grid)),
      model_(spec, vocabulary, grid_.tensor.position()),
      cut_(placement.cut),
      chunks_(cut_.chunks_of(grid_.pipeline.rank())),
      most_deferred_(placement.most_deferred),
      weights_(model_.parameters(), grid_, placement, spec.config.precision) {
  for (const Range& blocks : chunks_) runs_.push_back(model_.runs(blocks));
}

Pass Stage::new_pass(std::span<const Sample> samples, bool training) const {
  const ModelConfig& config = model_.config();
  const bool sequence_parallel = training && config.sequence_parallel && grid_.tensor.size() > 1;
  return {.device = grid_.device,
          .tensor_ranks = grid_.tensor,
          .precision = config.precision,
          .batch =
              pack_batch(grid_.device, config, samples, sequence_parallel ? grid_.tensor.size() : 0,
                         training ? config.training_copies() : 1),
          .training = training,
          .sequence_parallel = sequence_parallel};
}

void Stage::forward_block(const Pass& pass, Index block, Activations& x, std::any& saved) const {
  const bool needs_all = !model_.block(block).supports_sequence_parallel();
  if (!model_.block(block).adds_pending_branch()) x.add_pending(pass.device);
  if (needs_all) regroup(pass, &Pass::gather_sequence, model_.boundary(block), x);
  model_.block(block).forward(pass, x, saved);
  keep_only(model_.boundary(block + 1), x);
  if (needs_all) regroup(pass, &Pass::scatter_sequence, model_.boundary(block + 1), x);
}

void Stage::backward_block(const Pass& pass, Index block, Activations& d,
                           const std::any& saved) const {
  const bool needs_all = !model_.block(block).supports_sequence_parallel();
  if (needs_all) regroup(pass, &Pass::gather_sequence, model_.boundary(block + 1), d);
  model_.block(block).backward(pass, d, saved);
  if (needs_all) regroup(pass, &Pass::scatter_sequence, model_.boundary(block), d);
}

// The tape has one entry for each run: what its block saved, or for a recomputed run its inputs.
void Stage::forward(const Pass& pass, Index chunk, Activations& x, Tape* tape) const {
  for (const auto& [run, recomputed] : runs_[chunk]) {
    if (tape && recomputed) {
      x.add_pending(pass.device);  // so that the tape keeps one tensor and not two
      tape->emplace_back(x);
    }
    for (Index block = run.first; block < run.end(); ++block) {
      std::any unkept;
      forward_block(pass, block, x, tape && !recomputed ? tape->emplace_back() : unkept);
    }
  }
  x.add_pending(pass.device);
}

void Stage::backward(const Pass& pass, Index chunk, Activations& d, Tape& tape) const {
  while (!tape.empty()) {
    const auto& [run, recomputed] = runs_[chunk][tape.size() - 1];
    if (recomputed) {
      const Phase phase("recomputing");
      auto x = std::any_cast<Activations>(std::move(tape.back()));
      tape.pop_back();
      for (Index block = run.first; block < run.end(); ++block)
        forward_block(pass, block, x, tape.emplace_back());
    }
    for (Index block = run.end() - 1; block >= run.first; --block) {
      backward_block(pass, block, d, tape.back());
      tape.pop_back();
    }
  }
}

void Stage::encode(const Pass& pass, Index chunk, Activations& x) const {
  const Range run = overlap(chunks_[chunk], {0, model_.decoder_start()});
  for (Index block = run.first; block < run.end(); ++block) {
    std::any unkept;
    forward_block(pass, block, x, unkept);
  }
  x.add_pending(pass.device);
}

void Stage::step(const Pass& pass, Index chunk, Activations& x, Tape& caches) const {
  const Phase phase("decoding");
  const Range run = overlap(chunks_[chunk], {model_.decoder_start(), model_.size()});
  caches.resize(run.count);
  for (Index block = run.first; block < run.end(); ++block) {
    if (!model_.block(block).adds_pending_branch()) x.add_pending(pass.device);
    model_.block(block).step(pass, x, caches[block - run.first]);
    keep_only(model_.boundary(block + 1), x);
  }
  x.add_pending(pass.device);
}

Activations Stage::allocate(const Pass& pass, const Boundary& boundary) const {
  const auto for_all_tokens = [&](const std::optional<StreamShape>& shape) {
    if (!shape) return Tensor();
    return grid_.device.empty(pass.batch[shape->side].tokens, shape->width, pass.precision);
  };
  const auto for_shard = [&](const std::optional<StreamShape>& shape) {
    if (!shape) return Tensor();
    return grid_.device.empty(pass.token_shard(shape->side).rows(), shape->width, pass.precision);
  };
  return {.hidden = for_shard(boundary.hidden),
          .memory = for_all_tokens(boundary.memory),
          .shortcut = for_shard(boundary.shortcut)};
}

void add_messages(const Activations& streams, int peer, std::vector<parallel::Message>& messages) {
  for (const Tensor* tensor : {&streams.hidden, &streams.memory, &streams.shortcut})
    if (*tensor) messages.push_back({*tensor, peer});
}

}  // namespace proa::model
