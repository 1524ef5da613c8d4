#pragma once

#include "convert/weights.hpp"

namespace proa::convert {

/// Tensors under NeMo's names, as each tensor rank holds them.
using NemoShards = std::vector<io::TensorFile>;

/// Makes one file of a tensor rank's pipeline stages, each of which numbers its layers from 0.
io::TensorFile join_stages(const std::vector<io::TensorFile>& stages);

/// The rows of the word tables. NeMo has no key for them.
model::EmbeddingRows nemo_embedding_rows(const NemoShards& shards, const model::ModelConfig& model);

/// Throws at a tensor that is missing, extra or misshapen.
Weights nemo_weights(const NemoShards& shards, const model::Model& model);

}  // namespace proa::convert
