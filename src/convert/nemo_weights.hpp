#pragma once

#include "convert/weights.hpp"

namespace proa {

/// Tensors under NeMo's names, as each tensor rank holds them.
using NemoShards = std::vector<TensorFile>;

/// Makes one file of a tensor rank's pipeline stages, each of which numbers its layers from 0.
TensorFile join_stages(const std::vector<TensorFile>& stages);

/// The rows of the word tables. NeMo has no key for them.
EmbeddingRows nemo_embedding_rows(const NemoShards& shards, const ModelConfig& model);

/// Throws at a tensor that is missing, extra or misshapen.
Weights nemo_weights(const NemoShards& shards, const Model& model);

}  // namespace proa
