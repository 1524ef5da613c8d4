// Subword regularisation: BPE-dropout (Provilkov et al., 2020) and unigram sampling (Kudo, 2018).
// SentencePiece offers both, but draws from a generator for each thread, which we cannot key by
// sample. These draw from the same distributions.
#pragma once

#include <optional>
#include <unordered_map>

#include "base/random.hpp"
#include "tokenizer/tokenizer.hpp"

namespace proa::tokenizer {

struct SubwordSampling {
  /// For a BPE model, the chance of skipping a merge.
  double bpe_dropout = 0;
  /// A unigram model draws a segmentation in proportion to this power of its probability.
  std::optional<double> unigram_alpha;

  bool is_on() const { return bpe_dropout > 0 || unigram_alpha; }
};

class SubwordSampler {
 public:
  /// Throws unless the settings suit the tokenizer. `section` is the deck's, for that message.
  SubwordSampler(Tokenizer tokenizer, SubwordSampling settings, const std::string& section);

  /// Spells the same text in other pieces. Bytes, unknown and special tokens stay as they are.
  Tokens resample(const Tokens& tokens, Random& random) const;

 private:
  struct Piece {
    /// Empty unless it is an ordinary piece.
    std::string_view text;
    float score = 0;
  };
  using Spelling = std::vector<std::string_view>;

  bool is_ordinary(Token token) const;
  const Piece* find(std::string_view text) const;
  void append_word(std::span<const Token> word, Random& random, Tokens& result) const;
  Spelling merge_with_dropout(Spelling symbols, Random& random) const;
  Spelling sample_lattice(const Spelling& characters, Random& random) const;

  /// It owns the text that the pieces point into.
  Tokenizer tokenizer_;
  SubwordSampling settings_;
  std::vector<Piece> pieces_;
  std::unordered_map<std::string_view, Token> ids_;
  std::size_t longest_piece_ = 0;
};

}  // namespace proa::tokenizer
