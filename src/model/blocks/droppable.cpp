#include "model/blocks/droppable.hpp"

#include <deque>

#include "base/random.hpp"
#include "kernels/ops/elementwise.hpp"

namespace proa::model {
namespace {

/// The samples of a micro-batch that do not skip the layer.
struct Survivors {
  /// A pass that holds only these samples.
  Pass pass;
  /// Their rows in the whole micro-batch; absent if there are none.
  Tensor rows;
  std::any saved;
};

Survivors survivors_of(const Pass& pass, Index layer, float chance) {
  Survivors kept{{pass.device, pass.tensor_ranks, pass.precision}};
  kept.pass.training = true;
  kept.pass.branch_gain = 1 / chance;
  std::deque<Tokens> blanks;
  std::vector<const Tokens*> sequences;
  std::vector<std::uint64_t> keys;
  std::vector<std::int32_t> rows;
  for (std::size_t sample = 0; sample < pass.batch.keys.size(); ++sample) {
    const std::uint64_t key = pass.batch.keys[sample];
    if (Random(derive(derive(key, "layer drop"), layer)).uniform() >= chance) continue;
    const Range span = pass.batch.spans[sample];
    sequences.push_back(&blanks.emplace_back(span.count));
    keys.push_back(key);
    for (Index row = span.first; row < span.end(); ++row)
      rows.push_back(static_cast<std::int32_t>(row));
  }
  if (rows.empty()) return kept;
  kept.pass.batch.source = pack_sequences(pass.device, sequences, keys);
  kept.rows = pass.device.upload(rows, 1);
  return kept;
}

/// `whole`, with its rows `rows` replaced by what `change` makes of them.
template <class Change>
Tensor with_rows_changed(const Device& device, const Tensor& whole, const Tensor& rows,
                         const Change& change) {
  if (!rows) return whole;
  Activations part{gather_rows(device, whole, rows)};
  change(part);
  Tensor result = device.empty_like(whole);
  copy(device, whole, result);
  scatter_rows(device, part.hidden, rows, result);
  return result;
}

}  // namespace

Droppable::Droppable(std::unique_ptr<Block> sublayer, Index layer, Index layers)
    : Block(sublayer->name()),
      sublayer_(std::move(sublayer)),
      layer_(layer),
      depth_(static_cast<float>(layer) / static_cast<float>(layers)) {}

void Droppable::forward(const Pass& pass, Activations& x, std::any& saved) const {
  const float chance = 1 - depth_ * pass.layer_drop;
  if (chance == 1) {
    sublayer_->forward(pass, x, saved);
    return x.add_pending(pass.device);
  }
  auto& kept = *saved.emplace<std::shared_ptr<Survivors>>(
      std::make_shared<Survivors>(survivors_of(pass, layer_, chance)));
  x.hidden = with_rows_changed(pass.device, x.hidden, kept.rows, [&](Activations& part) {
    sublayer_->forward(kept.pass, part, kept.saved);
    part.add_pending(pass.device);
  });
}

void Droppable::backward(const Pass& pass, Activations& d, const std::any& saved) const {
  const auto* survivors = std::any_cast<std::shared_ptr<Survivors>>(&saved);
  if (!survivors) return sublayer_->backward(pass, d, saved);
  Survivors& kept = **survivors;
  kept.pass.deferred = pass.deferred;
  d.hidden = with_rows_changed(pass.device, d.hidden, kept.rows, [&](Activations& part) {
    sublayer_->backward(kept.pass, part, kept.saved);
  });
}

}  // namespace proa::model
