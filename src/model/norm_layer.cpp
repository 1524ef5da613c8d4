#include "model/norm_layer.hpp"

namespace proa {

NormLayer::NormLayer(ParameterSet& parameters, const std::string& name, const StackConfig& stack,
                     Index width, Split split)
    : epsilon_(static_cast<float>(stack.norm_epsilon)),
      gain_offset_(stack.normalization == Normalization::layernorm1p ? 1 : 0),
      gain_(&parameters.declare(
          {name + "/weight", {width}, split, {.constant = 1 - gain_offset_}, false})) {
  if (stack.normalization != Normalization::rmsnorm)
    shift_ = &parameters.declare({name + "/bias", {width}, split, {}, false});
}

Norm NormLayer::describe(const Pass& pass) const {
  Norm norm{gain_->value, shift_ ? shift_->value : Tensor(), epsilon_, gain_offset_};
  if (gain_->parts.front().spec.split != Split::none)
    norm.shards = pass.shards(gain_->slice().columns, gain_->whole_size());
  return norm;
}

Tensor NormLayer::forward(const Pass& pass, const Tensor& x, Saved& saved) const {
  saved.x = x;
  return normalize(pass.device, describe(pass), x, saved.moments);
}

Tensor NormLayer::backward(const Pass& pass, const Tensor& dy, const Saved& saved,
                           const Tensor& d_bypass) const {
  return normalize_backward(pass.device, describe(pass), saved.x, saved.moments, dy, d_bypass,
                            gain_->gradient, shift_ ? shift_->gradient : Tensor());
}

}  // namespace proa
