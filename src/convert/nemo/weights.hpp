#pragma once

#include "convert/weights.hpp"

namespace proa::convert {

/// One file of tensors, under NeMo's names, for each tensor-parallel rank.
using NemoShards = std::vector<io::TensorFile>;

/// Merges the pipeline stages of one tensor-parallel rank. Each stage numbers its layers from 0, so
/// the layers are renumbered.
io::TensorFile join_stages(const std::vector<io::TensorFile>& stages);

/// Reads the word embeddings' number of rows from the weights, since NeMo has no key for it.
model::EmbeddingRows nemo_embedding_rows(const NemoShards& shards, const model::ModelConfig& model);

/// Matches NeMo's tensors to our parameters. Throws if one is missing, extra or of the wrong shape.
Weights nemo_weights(const NemoShards& shards, const model::Model& model);

}  // namespace proa::convert
