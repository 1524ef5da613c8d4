#pragma once

#include <memory>
#include <string>
#include <vector>

#include "data/corpus.hpp"
#include "data/pairs/pair_format.hpp"
#include "data/pairs/token_batches.hpp"
#include "io/indexed_lines.hpp"

namespace proa::data {

/// Two files whose lines answer one another.
struct AlignedText {
  std::shared_ptr<const io::IndexedLines> source, target;
  Index pairs = 0;
};

/// Throws unless the two lists of files have one length.
void require_file_pairs(const AlignedFiles& files);
std::vector<AlignedText> open_aligned(const AlignedFiles& files);

/// Sentence pairs, read and tokenized as they are drawn.
class ParallelText : public Corpus {
 public:
  /// With a budget of tokens, a slot is a batch. That and cleaning tokenize all the text at once.
  ParallelText(AlignedText text, PairFormat format, const Cleaning& cleaning, Index budget = 0);

  std::string name() const override { return text_.source->count().name; }
  std::uint64_t fingerprint() const override;
  Index slots() const override { return batched_ ? std::ssize(kept_.starts) - 1 : pairs(); }
  Range numbers(Index slot) const override;
  Index rough_size(Index number) const override {
    return batched_ ? 1 : std::ssize(text_.source->line(line_of(number)));
  }
  Sample sample(Index number, std::uint64_t noise) const override;

  /// Those that cleaning has left.
  Index pairs() const { return kept_.lines.empty() ? text_.pairs : std::ssize(kept_.lines); }
  /// A sample's line, from 0.
  Index line_of(Index number) const { return kept_.lines.empty() ? number : kept_.lines[number]; }

 private:
  SentencePair tokenize(Index line) const;

  AlignedText text_;
  PairFormat format_;
  bool batched_;
  /// With no lines, all are kept, in their order.
  LineBatches kept_;
};

}  // namespace proa::data
