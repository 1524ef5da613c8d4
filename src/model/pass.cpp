#include "model/pass.hpp"

#include "kernels/ops/elementwise.hpp"
#include "kernels/ops/matmul.hpp"

namespace proa::model {

Dropout Pass::dropout(const DropoutSite& site, Index first_channel) const {
  if (!training) return {};
  return {site.rate, site.key, batch[site.side].dropout_keys, first_channel};
}

Dropout Pass::stream_dropout(const DropoutSite& site) const {
  Dropout mask = dropout(site);
  if (sequence_parallel && mask.token_keys)
    mask.token_keys = token_shard(site.side).view_of(mask.token_keys);
  return mask;
}

TokenShard Pass::token_shard(Index tokens) const {
  if (!sequence_parallel) return {.tokens = tokens};
  return {.tokens = tokens, .shards = tensor_ranks.size(), .index = tensor_ranks.rank()};
}

Tensor Pass::gather_sequence(const Tensor& own, Side side) const {
  const TokenShard shard = token_shard(side);
  if (shard.is_whole()) return own;
  const Tensor all = device.empty(shard.padded_tokens(), own.columns(), own.type());
  copy(device, own, shard.view_of(all));
  tensor_ranks.all_gather(all).wait();
  return all.row_range(0, shard.tokens);
}

Tensor Pass::scatter_sequence(const Tensor& all, Side side) const {
  const TokenShard shard = token_shard(side);
  if (shard.is_whole()) return all;
  Tensor own = device.zeros(shard.rows(), all.columns(), all.type());
  if (const Range real = shard.real_tokens(); real.count > 0)
    copy(device, all.row_range(real.first, real.count), own.row_range(0, real.count));
  return own;
}

Shards Pass::shards(Range own, Index whole) const {
  return {.index = tensor_ranks.rank(),
          .count = tensor_ranks.size(),
          .first_column = own.first,
          .whole_columns = whole,
          .sum = [this](const Tensor& partial) { tensor_ranks.all_reduce(partial).wait(); }};
}

void Pass::add_weight_gradient(const Tensor& dy, const Tensor& x,
                               const ParameterBuffer& weight) const {
  if (!weight.has_gradient()) return;
  const WeightGradient gradient{.dy = dy, .x = x, .weight = &weight};
  if (deferred)
    deferred->push_back(gradient);
  else
    gradient.add(device);
}

void WeightGradient::add(const Device& device) const {
  if (weight->before_gradient) weight->before_gradient();
  matmul(device, {transposed(dy), as_stored(x), weight->gradient, weight->next_write()});
  if (weight->after_gradient) weight->after_gradient();
}

}  // namespace proa::model
