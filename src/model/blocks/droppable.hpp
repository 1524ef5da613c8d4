#pragma once

#include <memory>

#include "model/blocks/block.hpp"

namespace proa::model {

/// Progressive layer dropping: runs a sublayer only on the samples that do not skip its layer. The
/// random choice is made for each sample, so the result depends on neither the parallel layout nor
/// the micro-batch size.
class Droppable : public Block {
 public:
  /// `layer` counts from 0. Layer 0 is never skipped.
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
