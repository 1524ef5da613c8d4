#pragma once

#include <string>
#include <vector>

#include "data/corpus.hpp"
#include "deck/config.hpp"

namespace proa {

struct SentencePairs {
  std::string name;
  std::vector<std::string> sources, targets;
};

/// Reads aligned files into memory. `section` is their place in the deck, for errors.
SentencePairs read_pairs(const AlignedFiles& files, const std::string& section);

/// bos + sentence + eos, with the sentence cut so that the whole is at most `longest`.
Tokens framed_source(Tokens sentence, Index longest, const SpecialTokens& special);

/// Sentence pairs, tokenized as they are drawn.
class ParallelText : public Corpus {
 public:
  ParallelText(SentencePairs pairs, Tokenizer tokenizer, Index longest);

  std::string name() const override { return pairs_.name; }
  std::uint64_t fingerprint() const override;
  Index slots() const override { return std::ssize(pairs_.sources); }
  bool filled(Index /*slot*/) const override { return true; }
  Index count_samples(Index enough) const override { return std::min(slots(), enough); }
  Sample sample(Index slot, std::uint64_t noise) const override;

  const SentencePairs& pairs() const { return pairs_; }

 private:
  SentencePairs pairs_;
  Tokenizer tokenizer_;
  Index longest_;
};

}  // namespace proa
