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
  const Index rows = local_tokens(site.side);
  if (sequence_parallel && mask.token_keys)
    mask.token_keys = mask.token_keys.row_range(tensor_ranks.rank() * rows, rows);
  return mask;
}

Index Pass::local_tokens(Side side) const {
  return divide_up(batch[side].tokens, sequence_parallel ? tensor_ranks.size() : 1);
}

Tensor Pass::gather_sequence(const Tensor& own, Side side) const {
  if (!sequence_parallel) return own;
  const Tensor all = device.empty(own.rows() * tensor_ranks.size(), own.columns(), own.type());
  copy(device, own, all.row_range(tensor_ranks.rank() * own.rows(), own.rows()));
  tensor_ranks.all_gather(all).wait();
  return all.row_range(0, batch[side].tokens);
}

Tensor Pass::scatter_sequence(const Tensor& all, Side side) const {
  if (!sequence_parallel) return all;
  Tensor own = device.zeros(local_tokens(side), all.columns(), all.type());
  if (const Range real = overlap({tensor_ranks.rank() * own.rows(), own.rows()}, {0, all.rows()});
      real.count > 0)
    copy(device, all.row_range(real.first, real.count), own.row_range(0, real.count));
  return own;
}

Shards Pass::shards(Range own, Index whole) const {
  return {tensor_ranks.rank(), tensor_ranks.size(), own.first, whole,
          [this](const Tensor& partial) { tensor_ranks.all_reduce(partial).wait(); }};
}

void Pass::add_weight_gradient(const Tensor& dy, const Tensor& x,
                               const ParameterBuffer& weight) const {
  const WeightGradient product{dy, x, &weight};
  deferred ? deferred->push_back(product) : product.add(device);
}

void WeightGradient::add(const Device& device) const {
  matmul(device, {transposed(dy), as_stored(x), weight->gradient, weight->next_write()});
}

}  // namespace proa::model
