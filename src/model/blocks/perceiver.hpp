// The two blocks that a perceiver encoder has beside ordinary sublayers.
#pragma once

#include "model/blocks/block.hpp"
#include "model/parameters/parameter_set.hpp"

namespace proa::model {

/// Makes the embedded input the memory, and starts the residual stream from the learned latents.
class Latents : public Block {
 public:
  Latents(ParameterSet& parameters, const StackConfig& stack);

  Cost cost(const Lengths& /*lengths*/) const override { return {}; }
  void forward(const Pass& pass, Activations& x, std::any& saved) const override;
  void backward(const Pass& pass, Activations& d, const std::any& saved) const override;

 private:
  const ParameterBuffer& latents_;
};

/// Ends a perceiver block by adding the latents that entered it.
class Shortcut : public Block {
 public:
  using Block::Block;

  bool supports_sequence_parallel() const override { return true; }
  Cost cost(const Lengths& /*lengths*/) const override { return {}; }
  void forward(const Pass& pass, Activations& x, std::any& saved) const override;
  void backward(const Pass& pass, Activations& d, const std::any& saved) const override;
};

}  // namespace proa::model
