#pragma once

#include <memory>

#include "model/blocks/block.hpp"

namespace proa::model {

/// Progressive layer dropping: runs a sublayer on those samples that keep its layer. Each sample
/// draws for itself, so that neither the layout nor the micro-batch changes the run.
class Droppable : public Block {
 public:
  /// `layer` counts from 0, and the first always runs.
  Droppable(std::unique_ptr<Block> sublayer, Index layer, Index layers);

  Cost cost(const Lengths& lengths) const override { return sublayer_->cost(lengths); }
  void forward(const Pass& pass, Activations& x, std::any& saved) const override;
  void backward(const Pass& pass, Activations& d, const std::any& saved) const override;

 private:
  std::unique_ptr<Block> sublayer_;
  Index layer_;
  float depth_;
};

}  // namespace proa::model
