#pragma once

#include <any>
#include <optional>
#include <string>

#include "model/pass.hpp"

namespace proa::model {

/// What the last block of the model makes. Each tensor is absent if that block does not make it.
struct HeadOutputs {
  Tensor token_losses;
  /// In a decoding step: this tensor rank's columns of the logits.
  Tensor logits;
  Shards logit_shards;
  /// From a classifier: each sample's outputs, and its loss if the sample has a label.
  Tensor answer_scores;
  Tensor answer_losses;
};

/// What travels from block to block: values going forward, and their gradients coming back.
struct Activations {
  /// The residual stream.
  Tensor hidden;
  /// What cross-attention reads: the encoder's output, or a perceiver's embedded input.
  Tensor memory;
  /// The latents as they entered the current perceiver block.
  Tensor shortcut;
  /// A sublayer leaves its branch here rather than adding it to `hidden`, so that the next block's
  /// norm can do both in one kernel. In backward, that norm leaves the branch's gradient here.
  ResidualBranch pending;
  HeadOutputs outputs;

  /// Does the addition now, for a reader that needs the finished stream.
  void add_pending(const Device& device) {
    if (pending.values) hidden = add_dropped(device, hidden, pending.values, pending.join.dropout);
    pending = {};
  }
};

struct StreamShape {
  Side side = Side::source;
  Index width = 0;
};

/// Which of the streams of `Activations` cross between two blocks.
struct Boundary {
  std::optional<StreamShape> hidden, memory, shortcut;
};

/// Tokens in one sample.
using Lengths = BySide<Index>;

/// What a block does for one sample.
struct Cost {
  // Forward, on all tensor ranks together.
  /// Of the matrix products, attention in full.
  double multiply_adds = 0;
  /// Those of them that have a weight, and the rest as by `attention_work`.
  double products = 0, attention = 0;

  // Values, on this tensor rank.
  /// Read or written by the other kernels, forward and backward.
  double moved = 0;
  /// Summed over the tensor ranks, in each direction.
  double summed = 0;
  /// Kept for backward: in the model's precision, and in fp32.
  double kept_values = 0, kept_floats = 0;
  /// Kept after it, while the weight gradients are deferred.
  double deferred = 0;
  /// Apart from the above, since the loss may take them in chunks.
  double logits = 0;

  Cost operator+(const Cost& other) const {
    return {multiply_adds + other.multiply_adds,
            products + other.products,
            attention + other.attention,
            moved + other.moved,
            summed + other.summed,
            kept_values + other.kept_values,
            kept_floats + other.kept_floats,
            deferred + other.deferred,
            logits + other.logits};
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

  /// Whether it can work on this rank's own rows of the residual stream.
  virtual bool supports_sequence_parallel() const { return false; }
  /// Whether it adds `Activations::pending` to the stream itself.
  virtual bool adds_pending_branch() const { return false; }

  virtual void forward(const Pass& pass, Activations& x, std::any& saved) const = 0;
  /// Replaces the gradients in `d`, and writes into none of them.
  virtual void backward(const Pass& pass, Activations& d, const std::any& saved) const = 0;

  /// Decoding: one new token of each sequence. `cache` is the block's own from step to step, and
  /// `x.memory` is there in the first step only.
  virtual void step(const Pass& pass, Activations& x, std::any& /*cache*/) const {
    std::any unused;
    forward(pass, x, unused);
  }

 private:
  std::string name_;
};

}  // namespace proa::model
