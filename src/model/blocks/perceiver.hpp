// The two kinds of block that a perceiver encoder has in addition to ordinary sublayers.
#pragma once

#include "model/blocks/block.hpp"
#include "model/parameters/parameter_set.hpp"

namespace proa::model {

/// Moves the embedded input to `Activations::memory`, where cross-attention reads it, and starts
/// the residual stream from the learned latents.
class Latents : public Block {
 public:
  Latents(ParameterSet& parameters, const StackConfig& stack);

  Cost cost(const Lengths& /*lengths*/) const override { return {}; }
  void forward(const Pass& pass, Activations& x, std::any& saved) const override;
  void backward(const Pass& pass, Activations& d, const std::any& saved) const override;

 private:
  const ParameterBuffer& latents_;
};

/// Ends a perceiver block with a residual connection, which adds the latents that entered the
/// block.
class Shortcut : public Block {
 public:
  using Block::Block;

  bool supports_sequence_parallel() const override { return true; }
  Cost cost(const Lengths& /*lengths*/) const override { return {}; }
  void forward(const Pass& pass, Activations& x, std::any& saved) const override;
  void backward(const Pass& pass, Activations& d, const std::any& saved) const override;
};

}  // namespace proa::model
