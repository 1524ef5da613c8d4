// Adds tokens to a trained vocabulary. Every token that it had keeps its id.
#pragma once

#include <functional>

#include "tokenizer/tokenizer.hpp"

namespace proa::tokenizer {

/// Calls its argument for each text. `is_target` tells which of a model's tokenizers reads it.
using TextVisitor = std::function<void(std::string_view text, bool is_target)>;
using TextCorpus = std::function<void(const TextVisitor&)>;

struct Extension {
  /// These become special tokens, which decoding leaves out.
  std::vector<std::string> tags;
  /// Each of these stands for exactly its text.
  std::vector<std::string> tokens;
  /// If set, every character of this text that would be unknown gets a piece, and so do the
  /// commonest strings that hold such a character. Text without them is split as before.
  TextCorpus corpus;
  std::int64_t most_pieces = 0;
};

Tokenizers extended(const Tokenizers& tokenizers, const Extension& extension);

/// The text that a new token stands for, and whether it starts a word.
struct TokenText {
  std::string text;
  bool starts_word = false;
};
/// One entry for each of the tokenizer's ids from `first` on.
std::vector<TokenText> texts_of_tokens(const Tokenizer& tokenizer, std::int64_t first);

}  // namespace proa::tokenizer
