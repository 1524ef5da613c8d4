#include "model/mlp.hpp"

namespace proa {
namespace {

std::vector<std::string> up_names(const LayerSite& site) {
  if (site.stack.activation().gated) return {site.name + "/gate", site.name + "/up"};
  return {site.name + "/up"};
}

}  // namespace

Mlp::Mlp(ParameterSet& parameters, const LayerSite& site)
    : activation_(site.stack.activation()),
      dropout_(site.name + "/activation", site.stack.activation_dropout, site.side),
      up_(parameters, up_names(site), site.reader(site.stack.hidden, site.stack.feed_forward)),
      down_(parameters, site.name + "/down", site.writer(site.stack.feed_forward)) {
  if (site.stack.block_type == BlockType::normformer)
    norm_.emplace(parameters, site.name + "/inner_norm", site.stack, site.stack.feed_forward,
                  Split::columns);
}

Cost Mlp::cost(const Lengths& lengths) const {
  const auto tokens = static_cast<double>(lengths[dropout_.side]);
  const Index kept_widths =
      (activation_.gated ? 2 : 1) + (activation_.needs_only_result() ? 0 : 1) + (norm_ ? 1 : 0);
  return {tokens * (up_.multiply_adds() + down_.multiply_adds()),
          tokens * static_cast<double>(kept_widths * up_.outputs().count)};
}

Tensor Mlp::forward(const Pass& pass, const Tensor& x, const Tensor& /*memory*/,
                    Saved& saved) const {
  saved.x = x;
  saved.before_activation = up_.forward(pass, x);
  saved.before_down = activation_.needs_only_result()
                          ? saved.before_activation
                          : pass.device.empty(x.rows(), up_.outputs().count, x.type());
  activate(pass.device, activation_, saved.before_activation, dropout(pass), saved.before_down);
  if (norm_) saved.before_down = norm_->forward(pass, saved.before_down, saved.norm);
  return down_.forward(pass, saved.before_down);
}

Tensor Mlp::backward(const Pass& pass, const Tensor& dy, Tensor& /*d_memory*/,
                     const Saved& saved) const {
  Tensor d = down_.backward(pass, dy, saved.before_down);
  if (norm_) d = norm_->backward(pass, d, saved.norm);
  const Tensor d_up = activation_.gated ? pass.device.empty_like(saved.before_activation) : d;
  activate_backward(pass.device, activation_, saved.before_activation, dropout(pass), d, d_up);
  d = {};
  return up_.backward(pass, d_up, saved.x);
}

Tensor Mlp::step(const Pass& pass, const Tensor& x, const Tensor& memory, Tensor& /*cache*/) const {
  Saved unused;
  return forward(pass, x, memory, unused);
}

}  // namespace proa
