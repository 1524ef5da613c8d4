// Where a run's tokenizers come from: the deck's files, its training text, or a checkpoint.
#pragma once

#include "store/checkpoint.hpp"

namespace proa {

/// The names under which the run directory keeps those that are trained, by their place in a
/// checkpoint. Empty if the deck names all its tokenizers.
std::map<std::size_t, std::string> trained_tokenizer_files(const Config& config);

/// With the task's special tokens. Throws if the deck lacks a file.
Tokenizers named_tokenizers(const Config& config);
/// Collective. The same, but for translation it trains what the deck does not name.
Tokenizers new_tokenizers(const Config& config, const Communicator& world);

Tokenizers stored_tokenizers(const Checkpoint& checkpoint);
std::vector<StoredTokenizer> as_stored(const Tokenizers& tokenizers);
/// Throws if the deck names a tokenizer that is not the checkpoint's.
void require_same_tokenizers(const Checkpoint& checkpoint, const Config& config);

EmbeddingRows embedding_rows(const ModelConfig& model, const Tokenizers& tokenizers);
/// The same with nothing trained.
EmbeddingRows planned_embedding_rows(const Config& config);

}  // namespace proa
