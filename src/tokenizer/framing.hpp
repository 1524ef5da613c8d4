// Puts the special tokens that a model expects around the texts of a sample.
#pragma once

#include "base/sample.hpp"
#include "tokenizer/tokenizer.hpp"

namespace proa::tokenizer {

/// Sets BERT's source to [CLS] first [SEP], followed by second [SEP] unless `second` is null.
void set_texts(Sample& sample, const Tokens& first, const Tokens* second,
               const SpecialTokens& special);

/// Encodes one text or two for a model with no decoder. If they exceed `longest` tokens, the longer
/// loses its end.
Sample classifier_input(const Tokenizer& tokenizer, const std::vector<std::string>& texts,
                        std::int64_t longest);

/// Sets the labels and the decoder's input, which is the labels shifted right by one.
void set_target(Sample& sample, const Tokens& target, const SpecialTokens& special);

}  // namespace proa::tokenizer
