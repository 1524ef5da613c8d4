#pragma once

#include <functional>

#include "base/sample.hpp"
#include "kernels/runtime/tensor.hpp"
#include "tokenizer/tokenizer.hpp"

namespace proa::data {

/// With no bos or eos.
struct SentencePair {
  Tokens source, target;
};

/// How a pair of sentences becomes a sample. Each is cut so that it has at most `longest` tokens
/// with its marks.
struct PairFormat {
  tokenizer::Tokenizers tokenizers;
  Index longest = 0;
  /// The tag of the target's language, or nothing.
  Tokens tag;

  /// Whether NeMo's framing puts bos and eos around the source.
  bool marks_source = true;

  Index max_source_tokens() const { return longest - std::ssize(source({})); }
  /// The tag, then the sentence with its marks.
  Tokens source(Tokens sentence) const;
  Sample sample(SentencePair pair) const;
};

/// Throws if the model has tags, but none for `language`.
Tokens language_tag(const tokenizer::Tokenizer& tokenizer, const std::string& language);

/// Follows a corpus's size and the tokens of its first pairs, and so not the way it was saved.
std::uint64_t fingerprint_pairs(Index slots, Index pairs,
                                const std::function<SentencePair(Index)>& pair);

}  // namespace proa::data
