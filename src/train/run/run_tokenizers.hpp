// Where a run's tokenizers come from: the deck's files, its training text, or a pretrained model.
#pragma once

#include "checkpoint/checkpoint.hpp"
#include "train/run/run_deck.hpp"

namespace proa::train {

/// The file names in the run directory of the tokenizers that the run trains, keyed by side (0 for
/// the source, 1 for the target). It is empty if the deck names all its tokenizers.
std::map<std::size_t, std::string> trained_tokenizer_files(const deck::Config& config);

/// Loads the pretrained model's tokenizers, or else the deck's, and adds the task's special tokens.
tokenizer::Tokenizers untrained_tokenizers(const RunDeck& deck);
/// Collective. Like `untrained_tokenizers`, but translation trains any that the deck does not name.
tokenizer::Tokenizers new_tokenizers(const RunDeck& deck, const parallel::Communicator& world);

/// Throws if the deck names a tokenizer that is not the checkpoint's.
void require_same_tokenizers(const checkpoint::Checkpoint& checkpoint, const deck::Config& config);

model::EmbeddingRows embedding_rows(const RunDeck& deck, const tokenizer::Tokenizers& tokenizers);
/// Predicts `embedding_rows` without training a tokenizer.
model::EmbeddingRows planned_embedding_rows(const RunDeck& deck);

}  // namespace proa::train
