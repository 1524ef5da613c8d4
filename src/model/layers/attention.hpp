#pragma once

#include <memory>
#include <optional>

#include "kernels/ops/attention.hpp"
#include "kernels/ops/sinusoids.hpp"
#include "model/blocks/block.hpp"
#include "model/layers/linear.hpp"
#include "model/layers/position_bias.hpp"

namespace proa::model {

/// The forward multiply-adds of one sequence, adjusted to be proportional to the running time.
double attention_work(double queries, double keys, double width, bool causal);

/// Self-attention or cross-attention with its projections, over this tensor rank's heads.
class AttentionLayer {
 public:
  using Spec = AttentionSpec;

  struct Saved {
    Tensor x, memory, before_output;
    Attention attention;
    Attended attended;
  };

  /// `memory` is the shape of what cross-attention reads.
  AttentionLayer(ParameterSet& parameters, const std::string& name, Side side,
                 const AttentionSpec& spec, StreamShape memory = {});

  Cost cost(const Lengths& lengths) const;
  Tensor forward(const Pass& pass, const Tensor& x, const Tensor& memory, Saved& saved) const;
  /// Cross-attention adds to `d_memory`, which may be absent at first.
  Tensor backward(const Pass& pass, const Tensor& dy, Tensor& d_memory, const Saved& saved) const;
  /// One decoding step. `cache` holds keys and values side by side: those of the memory for
  /// cross-attention, and those of the steps so far for self-attention.
  Tensor step(const Pass& pass, const Tensor& x, const Tensor& memory, Tensor& cache) const;
  /// The output projection's bias gradient. The caller must add to it, since `backward` does not.
  Tensor output_bias_gradient() const { return output_.bias_gradient(); }

 private:
  /// The queries and the concatenated keys and values, or their gradients. In self-attention, `q`
  /// and `kv` are both views of `whole`.
  struct Projections {
    Tensor whole, q, kv;
  };

  Projections parts_of(const Tensor& whole, const Tensor& from_memory) const;
  Projections project(const Pass& pass, const Tensor& x, const Tensor& memory) const;
  void rotate(const Pass& pass, const Projections& parts, Turn turn) const;
  Attention describe(const Pass& pass, const Projections& parts, const Sequences& keys) const;
  Tensor finish(const Pass& pass, Saved& saved) const;

  Side side_, key_side_;
  Attends attends_;
  Range heads_;
  Index all_heads_, head_size_;
  bool rotary_;
  bool key_bias_matters_;
  float scale_;
  DropoutSite dropout_;
  ColumnLinear from_input_;
  std::optional<ColumnLinear> from_memory_;
  RowLinear output_;
  std::unique_ptr<PositionBias> bias_;
  const ParameterBuffer* head_scale_ = nullptr;
};

}  // namespace proa::model
