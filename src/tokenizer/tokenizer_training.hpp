#pragma once

#include <cstdint>
#include <string>

#include "io/documents.hpp"

namespace proa::tokenizer {

struct TokenizerRecipe {
  static constexpr std::int64_t usual_sample_size = 5'000'000;

  std::int64_t vocabulary = 0;
  /// "bpe" or "unigram".
  std::string algorithm = "bpe";
  /// The share of the text's characters that get a piece of their own.
  double coverage = 1;
  /// A larger corpus is sampled down to this many sentences, deterministically.
  std::int64_t sample_size = usual_sample_size;
  int threads = 1;
};

/// Returns the bytes of a SentencePiece model with unk 0, bos 1, eos 2 and pad 3.
std::string train_tokenizer(const io::DocumentFiles& files, const TokenizerRecipe& recipe);

}  // namespace proa::tokenizer
