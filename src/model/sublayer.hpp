#pragma once

#include <optional>
#include <type_traits>

#include "model/layer_site.hpp"
#include "model/mlp.hpp"
#include "model/norm_layer.hpp"

namespace proa {

/// A residual branch, attention or MLP, with its norms:
///
///     pre_ln      x + dropout(branch(norm(x)))
///     post_ln     norm(x + dropout(branch(x)))
///     normformer  x + dropout(output_norm(branch(norm(x))))    the MLP's own norm is inside it
template <class Branch>
class Sublayer : public Block {
 public:
  template <class... Arguments>
  Sublayer(ParameterSet& parameters, const LayerSite& site, const Arguments&... arguments)
      : Block(site.name),
        width_(site.stack.hidden),
        norm_first_(site.stack.block_type != BlockType::post_ln),
        dropout_(site.name, site.stack.hidden_dropout, site.side),
        norm_(parameters, site.name + "/norm", site.stack, width_),
        branch_(parameters, site, arguments...) {
    if (site.stack.block_type == BlockType::normformer && !std::is_same_v<Branch, Mlp>)
      output_norm_.emplace(parameters, site.name + "/output_norm", site.stack, width_);
  }

  Cost cost(const Lengths& lengths) const override {
    const Index kept = lengths[dropout_.side] * width_ * (output_norm_ ? 3 : 2);
    return branch_.cost(lengths) + Cost{.kept_values = static_cast<double>(kept)};
  }

  void forward(Pass& pass, Activations& x, std::any& storage) const override {
    Saved& saved = storage.emplace<Saved>();
    x.hidden = around(pass, x.hidden, saved, [&](const Tensor& input) {
      return branch_.forward(pass, input, x.memory, saved.branch);
    });
  }

  void backward(Pass& pass, Activations& d, const std::any& storage) const override {
    const auto& saved = std::any_cast<const Saved&>(storage);
    const Tensor d_sum = norm_first_ ? d.hidden : norm_.backward(pass, d.hidden, saved.norm);
    Tensor d_branch = dropped(pass.device, d_sum, dropout(pass));
    if (output_norm_) d_branch = output_norm_->backward(pass, d_branch, saved.output_norm);
    const Tensor d_input = branch_.backward(pass, d_branch, d.memory, saved.branch);
    d.hidden = norm_first_ ? norm_.backward(pass, d_input, saved.norm, d_sum)
                           : added(pass.device, d_input, d_sum);
  }

  void step(Pass& pass, Activations& x, std::any& cache) const override {
    if (!cache.has_value()) cache = Tensor();
    Saved unused;
    x.hidden = around(pass, x.hidden, unused, [&](const Tensor& input) {
      return branch_.step(pass, input, x.memory, std::any_cast<Tensor&>(cache));
    });
  }

 private:
  struct Saved {
    NormLayer::Saved norm, output_norm;
    typename Branch::Saved branch;
  };

  Dropout dropout(const Pass& pass) const {
    Dropout mask = pass.dropout(dropout_);
    mask.gain = pass.branch_gain;
    return mask;
  }

  template <class RunBranch>
  Tensor around(const Pass& pass, const Tensor& x, Saved& saved, const RunBranch& run) const {
    Tensor branch = run(norm_first_ ? norm_.forward(pass, x, saved.norm) : x);
    if (output_norm_) branch = output_norm_->forward(pass, branch, saved.output_norm);
    const Tensor sum = add_dropped(pass.device, x, branch, dropout(pass));
    return norm_first_ ? sum : norm_.forward(pass, sum, saved.norm);
  }

  Index width_;
  bool norm_first_;
  DropoutSite dropout_;
  NormLayer norm_;
  Branch branch_;
  std::optional<NormLayer> output_norm_;
};

/// The norm that ends a stack.
class FinalNorm : public Block {
 public:
  FinalNorm(ParameterSet& parameters, const StackConfig& stack, Side side)
      : Block(stack.name + "/final_norm"),
        shape_{side, stack.hidden},
        dropout_(name(), stack.final_dropout ? stack.hidden_dropout : 0, side),
        norm_(parameters, name(), stack, stack.hidden) {}

  Cost cost(const Lengths& lengths) const override {
    return {.kept_values = static_cast<double>(lengths[shape_.side] * shape_.width)};
  }

  void forward(Pass& pass, Activations& x, std::any& saved) const override {
    x.hidden = norm_.forward(pass, x.hidden, saved.emplace<NormLayer::Saved>());
    x.hidden = dropped(pass.device, x.hidden, pass.dropout(dropout_));
  }

  void backward(Pass& pass, Activations& d, const std::any& saved) const override {
    d.hidden = norm_.backward(pass, dropped(pass.device, d.hidden, pass.dropout(dropout_)),
                              std::any_cast<const NormLayer::Saved&>(saved));
  }

 private:
  StreamShape shape_;
  DropoutSite dropout_;
  NormLayer norm_;
};

}  // namespace proa
