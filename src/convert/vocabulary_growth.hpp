#pragma once

#include "convert/pretrained.hpp"
#include "tokenizer/extension.hpp"

namespace proa::convert {

/// Gives `model` the tokens that the run's deck asks for, and the tags that its task needs. Each
/// new row of an embedding starts as the mean of those of related tokens. `training_text` is read
/// only if the deck asks to find what is missing.
void grow_vocabulary(const deck::Config& run, const tokenizer::TextCorpus& training_text,
                     PretrainedModel& model);

}  // namespace proa::convert
