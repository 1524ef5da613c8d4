#pragma once

#include <any>
#include <optional>
#include <string>

#include "model/pass.hpp"

namespace proa {

/// What travels from block to block: values going forward, and their gradients coming back.
template <class Item>
struct Streams {
  /// The residual stream.
  Item hidden;
  /// What cross-attention reads: the encoder's output, or a perceiver's embedded input.
  Item memory;
  /// The latents as they entered the current perceiver block.
  Item shortcut;
};

using Activations = Streams<Tensor>;

struct StreamShape {
  Side side = Side::source;
  Index width = 0;
};

/// The streams that cross between two blocks.
using Boundary = Streams<std::optional<StreamShape>>;

/// Tokens in one sample.
using Lengths = BySide<Index>;

/// What a block does for one sample.
struct Cost {
  /// Of the forward matrix products, attention in full, on all tensor ranks together.
  double multiply_adds = 0;
  /// What this tensor rank keeps for backward: values in the model's precision, and fp32 ones.
  double kept_values = 0;
  double kept_floats = 0;

  Cost operator+(const Cost& other) const {
    return {multiply_adds + other.multiply_adds, kept_values + other.kept_values,
            kept_floats + other.kept_floats};
  }
};

/// The unit of the pipeline. It owns parameters, and its caller owns what backward needs, so any
/// number of micro-batches may be in flight.
class Block {
 public:
  explicit Block(std::string name) : name_(std::move(name)) {}
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;
  virtual ~Block() = default;

  const std::string& name() const { return name_; }
  virtual Cost cost(const Lengths& lengths) const = 0;

  virtual void forward(Pass& pass, Activations& x, std::any& saved) const = 0;
  /// Replaces the gradients in `d`, and writes into none of them.
  virtual void backward(Pass& pass, Activations& d, const std::any& saved) const = 0;

  /// Decoding: one new token of each sequence. `cache` is the block's own from step to step, and
  /// `x.memory` is there in the first step only.
  virtual void step(Pass& pass, Activations& x, std::any& /*cache*/) const {
    std::any unused;
    forward(pass, x, unused);
  }

 private:
  std::string name_;
};

}  // namespace proa
