#include "model/blocks/perceiver.hpp"

#include <cmath>

#include "kernels/ops/elementwise.hpp"

namespace proa::model {
namespace {

/// The gradient of a tensor that forward used both as the residual stream and as the shortcut.
Tensor joined(const Pass& pass, const Activations& d) {
  return d.shortcut ? added(pass.device, d.hidden, d.shortcut) : d.hidden;
}

}  // namespace

Latents::Latents(ParameterSet& parameters, const StackConfig& stack)
    : Block(stack.name + "/latents"),
      latents_(parameters.declare(
          {name() + "/weight",
           {stack.latents, stack.hidden},
           Split::none,
           {std::sqrt(2 / static_cast<double>(stack.latents + stack.hidden))}})) {}

void Latents::forward(const Pass& pass, Activations& x, std::any& /*saved*/) const {
  const Packed& tokens = pass.batch.latent;
  const Tensor latents = pass.device.zeros(tokens.tokens, latents_.value.columns());
  add_embedding_rows(pass.device, latents_.value, 0, tokens.positions, latents);
  x.memory = x.hidden;
  x.shortcut = x.hidden = converted(pass.device, latents, pass.precision);
}

void Latents::backward(const Pass& pass, Activations& d, const std::any& /*saved*/) const {
  add_embedding_rows_backward(pass.device, converted(pass.device, joined(pass, d), DType::f32), 0,
                              pass.batch.latent.positions, latents_.gradient);
  d = {.hidden = d.memory};
}

void Shortcut::forward(const Pass& pass, Activations& x, std::any& /*saved*/) const {
  x.shortcut = x.hidden = added(pass.device, x.hidden, x.shortcut);
}

void Shortcut::backward(const Pass& pass, Activations& d, const std::any& /*saved*/) const {
  d.shortcut = d.hidden = joined(pass, d);
}

}  // namespace proa::model
