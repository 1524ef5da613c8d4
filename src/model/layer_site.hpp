#pragma once

#include <cmath>
#include <string>

#include "deck/config.hpp"
#include "model/block.hpp"
#include "model/linear.hpp"

namespace proa {

/// Where a sublayer stands in the model.
struct LayerSite {
  const ModelConfig& model;
  const StackConfig& stack;
  /// Such as encoder/layers/0/mlp.
  std::string name;
  /// Counts the stack's layers from 1.
  Index number = 1;
  Side side = Side::source;

  /// A linear layer that reads the residual stream.
  LinearSpec reader(Index inputs, Index outputs) const {
    return {inputs, outputs, stack.init_deviation, stack.bias, true};
  }
  /// A linear layer that feeds the residual stream, and so starts smaller in a deeper stack.
  /// The first BERT's do not.
  LinearSpec writer(Index inputs) const {
    if (model.encoder_only && stack.block_type == BlockType::post_ln)
      return reader(inputs, stack.hidden);
    return {inputs, stack.hidden,
            stack.init_deviation / std::sqrt(2 * static_cast<double>(stack.layers)), stack.bias,
            true};
  }
};

}  // namespace proa
