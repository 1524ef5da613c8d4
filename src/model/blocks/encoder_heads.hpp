#pragma once

#include <optional>

#include "model/blocks/vocabulary.hpp"

namespace proa::model {

/// BERT's masked-language-model head: a linear layer, an activation and a norm, followed by the
/// projection to the vocabulary.
class MaskedWordHead {
 public:
  struct Saved {
    Tensor x, before_activation;
    NormLayer::Saved norm;
    std::any words;
  };

  MaskedWordHead(ParameterSet& parameters, const ModelConfig& model, EmbeddingRows rows);

  Cost cost(const Lengths& lengths) const;
  /// Returns each masked token's loss.
  Tensor forward(const Pass& pass, const Tensor& x, Saved& saved) const;
  Tensor backward(const Pass& pass, const Saved& saved) const;

 private:
  Activation activation_;
  /// The columns of the input that this tensor rank multiplies.
  Range inputs_;
  RowLinear transform_;
  NormLayer norm_;
  Head words_;
};

/// BERT's pooler, which is a linear layer and tanh on the first token, followed by a linear layer
/// that predicts the sample's class or score.
class PooledHead {
 public:
  struct Saved {
    Tensor x, before_tanh, pooled;
    /// `loss_input.logits` are the predictions. `loss_output` is empty if the samples have no
    /// labels.
    LossInput loss_input;
    LossOutput loss_output;
  };

  PooledHead(ParameterSet& parameters, const ModelConfig& model);

  Cost cost() const { return {pooler_.multiply_adds(), pooler_.multiply_adds()}; }
  void forward(const Pass& pass, const Tensor& x, Saved& saved) const;
  Tensor backward(const Pass& pass, const Saved& saved) const;

 private:
  Dropout dropout(const Pass& pass) const {
    return pass.dropout(dropout_, pooler_.outputs().first);
  }

  DropoutSite dropout_;
  ColumnLinear pooler_;
  std::optional<RowLinear> output_;
  std::unique_ptr<Loss> loss_;
};

/// The last block of an encoder-only model. Each head runs only on the tokens that it needs: the
/// masked tokens, or each sample's first.
class EncoderHeadsBlock : public Block {
 public:
  EncoderHeadsBlock(ParameterSet& parameters, const ModelConfig& model, EmbeddingRows rows);

  Cost cost(const Lengths& lengths) const override;
  void forward(const Pass& pass, Activations& x, std::any& saved) const override;
  void backward(const Pass& pass, Activations& d, const std::any& saved) const override;

 private:
  struct Saved {
    MaskedWordHead::Saved words;
    PooledHead::Saved pooled;
  };

  Index width_;
  std::optional<MaskedWordHead> words_;
  std::optional<PooledHead> pooled_;
};

}  // namespace proa::model
