#include "model/spec/model_config.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/share.hpp"

namespace proa::model {

Activation StackConfig::activation() const {
  // NeMo's fused kernel computes the tanh form, so the fusion switch changes the function.
  const Nonlinearity gelu =
      fused_activation || openai_gelu ? Nonlinearity::gelu_tanh : Nonlinearity::gelu_erf;
  switch (activation_name) {
    case ActivationName::gelu: return {gelu, false};
    case ActivationName::geglu: return {gelu, true};
    case ActivationName::relu: return {Nonlinearity::relu, false};
    case ActivationName::reglu: return {Nonlinearity::relu, true};
    case ActivationName::swiglu: return {Nonlinearity::silu, true};
    case ActivationName::silu: return {Nonlinearity::silu, false};
    case ActivationName::squared_relu: return {Nonlinearity::squared_relu, false};
    case ActivationName::approx_gelu: break;
  }
  return {Nonlinearity::gelu_sigmoid, false};
}

double LayerDropConfig::strength(Index finished) const {
  return on ? (1 - floor) * (1 - std::exp(-rate * static_cast<double>(finished))) : 0;
}

Index ModelConfig::longest_sequence(const StackConfig& stack) const {
  return learns_positions(stack) ? max_positions : std::numeric_limits<std::int32_t>::max();
}

EmbeddingRows ModelConfig::embedding_rows(Index tokens, Index second_tokens) const {
  const auto rounded = [&](Index count) {
    return divide_up(count, vocabulary_multiple) * vocabulary_multiple;
  };
  if (share_embeddings) return rounded(std::max(tokens, second_tokens));
  return {rounded(tokens), rounded(second_tokens)};
}

}  // namespace proa::model
