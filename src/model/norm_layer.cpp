#include "model/norm_layer.hpp"

#include "kernels/elementwise.hpp"

namespace proa {

NormLayer::NormLayer(ParameterSet& parameters, const std::string& name, const StackConfig& stack,
                     Index width, Split split)
    : epsilon_(static_cast<float>(stack.norm_epsilon)),
      gain_offset_(stack.normalization == Normalization::layernorm1p ? 1 : 0),
      groups_(split != Split::none && stack.inner_norm_groups > 1
                  ? parameters.share(stack.inner_norm_groups).count
                  : 0),
      gain_(&parameters.declare(
          {name + "/weight", {width}, split, {.constant = 1 - gain_offset_}, false})) {
  if (stack.normalization != Normalization::rmsnorm)
    shift_ = &parameters.declare({name + "/bias", {width}, split, {}, false});
}

void NormLayer::see_some_tokens() {
  gain_->sees_some_tokens = true;
  if (shift_) shift_->sees_some_tokens = true;
}

Tensor NormLayer::group_of(const Tensor& whole, Index group) const {
  if (!whole || groups_ == 0) return whole;
  const Index width = whole.columns() / groups_;
  return whole.column_range(group * width, width);
}

Norm NormLayer::describe(const Pass& pass, Index group) const {
  Norm norm{group_of(gain_->value, group), shift_ ? group_of(shift_->value, group) : Tensor(),
            epsilon_, gain_offset_};
  if (gain_->parts.front().spec.split != Split::none && groups_ == 0)
    norm.shards = pass.shards(gain_->slice().columns, gain_->whole_size());
  return norm;
}

Tensor NormLayer::forward(const Pass& pass, const Tensor& x, Saved& saved) const {
  saved = {x, std::vector<Tensor>(std::max<Index>(groups_, 1))};
  const auto run = [&](Index group) {
    return normalize(pass.device, describe(pass, group), group_of(x, group), saved.moments[group]);
  };
  if (groups_ <= 1) return run(0);
  Tensor y = pass.device.empty_like(x);
  for (Index group = 0; group < groups_; ++group) copy(pass.device, run(group), group_of(y, group));
  return y;
}

Tensor NormLayer::backward(const Pass& pass, const Tensor& dy, const Saved& saved,
                           const Tensor& d_bypass) const {
  const auto run = [&](Index group) {
    return normalize_backward(pass.device, describe(pass, group), group_of(saved.x, group),
                              saved.moments[group], group_of(dy, group), group_of(d_bypass, group),
                              group_of(gain_->gradient, group),
                              shift_ ? group_of(shift_->gradient, group) : Tensor());
  };
  if (groups_ <= 1) return run(0);
  Tensor dx = pass.device.empty_like(dy);
  for (Index group = 0; group < groups_; ++group)
    copy(pass.device, run(group), group_of(dx, group));
  return dx;
}

}  // namespace proa
