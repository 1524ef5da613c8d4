#pragma once

#include <functional>

#include "base/sample.hpp"
#include "kernels/runtime/tensor.hpp"
#include "tokenizer/tokenizer.hpp"

namespace proa::data {

/// The tokens of a sentence pair, without bos or eos.
struct SentencePair {
  Tokens source, target;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(source, target);
  }
};

/// Turns a sentence pair into a sample. The source is truncated to `longest` tokens, counting its
/// special tokens, and by default so is the target.
struct PairFormat {
  tokenizer::Tokenizers tokenizers;
  Index longest = 0;
  /// The target language's tag, or empty if the model has no tags.
  Tokens tag;

  /// Whether NeMo's framing puts bos and eos around the source.
  bool marks_source = true;
  /// The most tokens of a target, not counting its special tokens.
  Index max_target_tokens = longest - 2;

  /// Returns a copy with the tags of these languages, if the model has tags. It throws if it lacks
  /// one of them.
  PairFormat for_languages(const std::string& source_language,
                           const std::string& target_language) const;

  Index max_source_tokens() const { return longest - std::ssize(source({})); }
  /// Makes the encoder's input: the tag, and then the sentence with its special tokens.
  Tokens source(Tokens sentence) const;
  Sample sample(SentencePair pair) const;
  /// Throws if the special tokens leave no room for text. `section` is the deck's.
  void require_room_for_text(const std::string& section) const;
};

constexpr Index fingerprinted_pairs = 64;

/// Hashes a corpus's size and the tokens of its first pairs, so the file format does not matter.
std::uint64_t fingerprint_pairs(Index slots, Index pairs,
                                const std::function<SentencePair(Index)>& pair);

}  // namespace proa::data
