// The two ends of the model. Their tables are cut by rows over the tensor ranks, unevenly if need
// be.
#pragma once

#include "model/blocks/block.hpp"
#include "model/layers/linear.hpp"
#include "model/layers/norm.hpp"
#include "model/losses/loss.hpp"
#include "model/spec/model_spec.hpp"

namespace proa::model {

/// dropout(norm(word + position + segment)), with those of the parts that the deck asks for. The
/// decoder's also takes the encoder's output as its memory.
class Embedding : public Block {
 public:
  Embedding(ParameterSet& parameters, const ModelConfig& model, const StackConfig& stack,
            Index vocabulary, Side side);

  Cost cost(const Lengths& lengths) const override;
  void forward(const Pass& pass, Activations& x, std::any& saved) const override;
  void backward(const Pass& pass, Activations& d, const std::any& saved) const override;

 private:
  DropoutSite dropout_;
  bool sinusoidal_;
  const ParameterBuffer& words_;
  const ParameterBuffer *positions_ = nullptr, *segments_ = nullptr;
  Index position_offset_;
  std::optional<NormLayer> norm_;
};

/// The most tokens whose logits exist at once.
Index loss_chunk(const ModelConfig& model, Index vocabulary, Index tensor_ranks);

/// Logits and the loss. No rank ever holds a whole row of logits. With more tokens than a chunk,
/// forward takes each chunk through backward too, so that no logits are kept or made twice.
class Head : public Block {
 public:
  Head(ParameterSet& parameters, const ModelConfig& model, EmbeddingRows rows);

  Cost cost(const Lengths& lengths) const override;
  void forward(const Pass& pass, Activations& x, std::any& saved) const override;
  void backward(const Pass& pass, Activations& d, const std::any& saved) const override;
  void step(const Pass& pass, Activations& x, std::any& cache) const override;

 private:
  struct Saved;

  /// Returns each token's loss.
  Tensor score(const Pass& pass, const Tensor& x, const Tensor& labels, Saved& saved) const;
  Tensor differentiate(const Pass& pass, const Saved& saved) const;

  Index vocabulary_;
  Index width_, chunk_;
  float input_scale_;
  ColumnLinear linear_;
  std::unique_ptr<Loss> loss_;
};

}  // namespace proa::model
