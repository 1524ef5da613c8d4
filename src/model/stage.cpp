#include "model/stage.hpp"

#include <algorithm>

#include "kernels/phase.hpp"
#include "model/cut.hpp"

namespace proa {
namespace {

/// Lets go of the streams that no later block reads.
void keep_only(const Boundary& boundary, Activations& x) {
  if (!boundary.hidden) x.hidden = {};
  if (!boundary.memory) x.memory = {};
  if (!boundary.shortcut) x.shortcut = {};
}

}  // namespace

Stage::Stage(const Config& config, EmbeddingRows vocabulary, Grid grid)
    : grid_(std::move(grid)),
      model_(config.model, vocabulary, grid_.tensor.position()),
      stages_(cut_into_stages(model_, config)) {
  parameters().allocate(grid_, stages_, config.model.precision);
}

Pass Stage::new_pass(std::span<const Sample> samples) const {
  return {grid_.device, grid_.tensor, model_.config().precision,
          pack_batch(grid_.device, model_.config(), samples)};
}

Range Stage::held(Range blocks) const {
  const Range own = this->blocks();
  const Index first = std::max(blocks.first, own.first);
  return {first, std::max<Index>(std::min(blocks.end(), own.end()) - first, 0)};
}

void Stage::forward(Pass& pass, Range blocks, Activations& x, Tape* tape) const {
  const Phase phase("forward");
  const Range run = held(blocks);
  for (Index block = run.first; block < run.end(); ++block) {
    std::any unkept;
    model_.block(block).forward(pass, x, tape ? tape->emplace_back() : unkept);
    keep_only(model_.boundary(block + 1), x);
  }
}

void Stage::backward(Pass& pass, Activations& d, Tape& tape) const {
  const Phase phase("backward");
  for (; !tape.empty(); tape.pop_back())
    model_.block(blocks().first + std::ssize(tape) - 1).backward(pass, d, tape.back());
}

void Stage::step(Pass& pass, Activations& x, Tape& caches) const {
  const Phase phase("decoding");
  const Range run = held({model_.decoder_start(), model_.size()});
  caches.resize(run.count);
  for (Index block = run.first; block < run.end(); ++block) {
    model_.block(block).step(pass, x, caches[block - run.first]);
    keep_only(model_.boundary(block + 1), x);
  }
}

Activations Stage::allocate(const Pass& pass, const Boundary& boundary) const {
  const auto fresh = [&](const std::optional<StreamShape>& shape) {
    return shape ? grid_.device.empty(pass.batch[shape->side].tokens, shape->width, pass.precision)
                 : Tensor();
  };
  return {fresh(boundary.hidden), fresh(boundary.memory), fresh(boundary.shortcut)};
}

void add_messages(const Activations& streams, int peer, std::vector<Message>& messages) {
  for (const Tensor* tensor : {&streams.hidden, &streams.memory, &streams.shortcut})
    if (*tensor) messages.push_back({*tensor, peer});
}

}  // namespace proa
