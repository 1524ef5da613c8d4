#pragma once

#include <vector>

#include "model/spec/layer_spec.hpp"

namespace proa::model {

/// What a `Model` is built from. The layers of a stack need not be alike.
struct ModelSpec {
  /// The embeddings, the final norms and the heads are built directly from this.
  ModelConfig config;
  /// For a perceiver, this lists the layers of all its blocks in order. Each block starts with a
  /// cross-attention layer.
  std::vector<LayerSpec> encoder_layers;
  std::vector<LayerSpec> decoder_layers;
};

/// Works out every layer from the settings, as NeMo would.
ModelSpec resolve_model(const ModelConfig& config);

/// The norm that a stack uses on its residual stream.
NormSpec norm_of(const StackConfig& stack);

}  // namespace proa::model
