// Where a run's tokenizers come from: the deck's files, its training text, or a pretrained model.
#pragma once

#include "checkpoint/checkpoint.hpp"
#include "train/run/run_deck.hpp"

namespace proa::train {

/// The names under which the run directory keeps those that are trained, by their place in a
/// checkpoint. Empty if the deck names all its tokenizers.
std::map<std::size_t, std::string> trained_tokenizer_files(const deck::Config& config);

/// With the task's special tokens: the pretrained model's, or those that the deck names.
tokenizer::Tokenizers untrained_tokenizers(const RunDeck& deck);
/// Collective. The same, but for translation it trains what the deck does not name.
tokenizer::Tokenizers new_tokenizers(const RunDeck& deck, const parallel::Communicator& world);

/// Throws if the deck names a tokenizer that is not the checkpoint's.
void require_same_tokenizers(const checkpoint::Checkpoint& checkpoint, const deck::Config& config);

model::EmbeddingRows embedding_rows(const RunDeck& deck, const tokenizer::Tokenizers& tokenizers);
/// The same with nothing trained.
model::EmbeddingRows planned_embedding_rows(const RunDeck& deck);

}  // namespace proa::train
