#include "model/pass.hpp"

#include "kernels/matmul.hpp"

namespace proa {

Dropout Pass::dropout(const DropoutSite& site, Index first_channel) const {
  if (!training) return {};
  return {site.rate, site.key, batch[site.side].dropout_keys, first_channel};
}

Shards Pass::shards(Range own, Index whole) const {
  return {tensor_ranks.rank(), tensor_ranks.size(), own.first, whole,
          [this](const Tensor& partial) { tensor_ranks.sum(partial).wait(); }};
}

void Pass::add_weight_gradient(const Tensor& dy, const Tensor& x,
                               const ParameterBuffer& weight) const {
  matmul(device, {transposed(dy), as_stored(x), weight.gradient, weight.next_write()});
}

}  // namespace proa
