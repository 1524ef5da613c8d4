#pragma once

#include <functional>

#include "base/sample.hpp"
#include "kernels/runtime/tensor.hpp"
#include "tokenizer/tokenizer.hpp"

namespace proa::data {

/// The tokens of a sentence pair, without bos or eos.
struct SentencePair {
  Tokens source, target;
};

/// Turns a sentence pair into a sample. Each side is truncated to `longest` tokens, counting its
/// special tokens.
struct PairFormat {
  tokenizer::Tokenizers tokenizers;
  Index longest = 0;
  /// The target language's tag, or empty if the model has no tags.
  Tokens tag;

  /// Whether NeMo's framing puts bos and eos around the source.
  bool marks_source = true;

  Index max_source_tokens() const { return longest - std::ssize(source({})); }
  /// Makes the encoder's input: the tag, and then the sentence with its special tokens.
  Tokens source(Tokens sentence) const;
  Sample sample(SentencePair pair) const;
};

/// Throws if the model has tags, but none for `language`.
Tokens language_tag(const tokenizer::Tokenizer& tokenizer, const std::string& language);

/// Hashes a corpus's size and the tokens of its first pairs, so the file format does not matter.
std::uint64_t fingerprint_pairs(Index slots, Index pairs,
                                const std::function<SentencePair(Index)>& pair);

}  // namespace proa::data
