#pragma once

#include <any>
#include <optional>
#include <string>

#include "model/pass.hpp"

namespace proa::model {

/// The outputs of the model's last block. Any tensor that the block does not produce is absent.
struct HeadOutputs {
  Tensor token_losses;
  /// Present in place of the losses if `Pass::stops_at_head` is set.
  Tensor head_input;
  /// In a decoding step, this tensor rank's shard of the logits.
  Tensor logits;
  Shards logit_shards;
  /// From a classification or regression head: each sample's logits, and its loss if it has a
  /// label.
  Tensor sample_logits;
  Tensor sample_losses;
};

/// What travels from block to block: values going forward, and their gradients coming back.
struct Activations {
  /// The residual stream.
  Tensor hidden;
  /// What cross-attention reads: the encoder's output, or a perceiver's embedded input.
  Tensor memory;
  /// The latents as they entered the current perceiver block, for its residual connection.
  Tensor shortcut;
  /// A sublayer leaves its branch's output here rather than adding it to `hidden`, so that the next
  /// block can fuse the addition with its norm. In backward, that norm leaves the branch's gradient
  /// here.
  ResidualBranch pending;
  HeadOutputs outputs;

  /// Adds the pending branch to `hidden` now, for code that needs the finished residual stream.
  void add_pending(const Device& device) {
    if (pending.values) hidden = add_dropped(device, hidden, pending.values, pending.join.dropout);
    pending = {};
  }
};

/// The shape of an activation: one row for each token of `side`, and `width` columns.
struct StreamShape {
  Side side = Side::source;
  Index width = 0;
};

/// The shapes of the `Activations` that pass from one block to the next. An empty one does not
/// pass.
struct Boundary {
  std::optional<StreamShape> hidden, memory, shortcut;
};

/// The number of tokens on each side of one sample.
using Lengths = BySide<Index>;

/// The compute, traffic and memory that a block needs for one sample. The planner uses it.
struct Cost {
  // Multiply-adds in forward, on all tensor ranks together.

  /// Of all the matmuls, with no discount for attention's causal mask.
  double multiply_adds = 0;
  /// Of the matmuls with a weight.
  double linear = 0;
  /// Of attention's own matmuls, as `attention_work` counts them.
  double attention = 0;

  // Numbers of elements, on this tensor rank.

  /// Elements that the other kernels read or write, in forward and backward together.
  double moved = 0;
  /// Elements all-reduced over the tensor ranks: the mean of forward and backward.
  double all_reduced = 0;
  /// Elements saved for backward: in the model's precision, and in fp32.
  double kept_values = 0, kept_floats = 0;
  /// Elements kept after backward, while the weight gradients are deferred.
  double deferred = 0;
  /// The logits are counted separately, since the loss may process them in chunks.
  double logits = 0;

  Cost operator+(const Cost& other) const {
    return {.multiply_adds = multiply_adds + other.multiply_adds,
            .linear = linear + other.linear,
            .attention = attention + other.attention,
            .moved = moved + other.moved,
            .all_reduced = all_reduced + other.all_reduced,
            .kept_values = kept_values + other.kept_values,
            .kept_floats = kept_floats + other.kept_floats,
            .deferred = deferred + other.deferred,
            .logits = logits + other.logits};
  }
};

/// A piece of the model, such as an embedding or one attention or MLP sublayer. The pipeline is cut
/// between blocks. A block owns its parameters, but its caller owns what is saved for backward, so
/// any number of micro-batches may be in flight.
class Block {
 public:
  explicit Block(std::string name) : name_(std::move(name)) {}
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;
  virtual ~Block() = default;

  const std::string& name() const { return name_; }
  virtual Cost cost(const Lengths& lengths) const = 0;

  /// Whether it can run on a sequence-parallel shard of the residual stream.
  virtual bool supports_sequence_parallel() const { return false; }
  /// Whether it adds `Activations::pending` to the stream itself.
  virtual bool adds_pending_branch() const { return false; }

  virtual void forward(const Pass& pass, Activations& x, std::any& saved) const = 0;
  /// Replaces the tensors in `d` with the gradients of the block's inputs. It must not modify the
  /// incoming tensors in place.
  virtual void backward(const Pass& pass, Activations& d, const std::any& saved) const = 0;

  /// Runs one decoding step, with one new token for each sequence. `cache` is the block's own state
  /// from step to step. `x.memory` is present in the first step only.
  virtual void step(const Pass& pass, Activations& x, std::any& /*cache*/) const {
    std::any unused;
    forward(pass, x, unused);
  }

 private:
  std::string name_;
};

}  // namespace proa::model
