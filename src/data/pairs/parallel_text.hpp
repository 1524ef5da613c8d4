#pragma once

#include <memory>
#include <string>
#include <vector>

#include "data/corpus.hpp"
#include "data/pairs/pair_format.hpp"
#include "data/pairs/token_batches.hpp"
#include "io/indexed_lines.hpp"

namespace proa::data {

/// A source file and a target file, aligned line by line.
struct AlignedText {
  std::shared_ptr<const io::IndexedLines> source, target;
  Index pairs = 0;

  io::WatchedFiles files() const { return {source->watched(), target->watched()}; }
};

/// Throws unless the deck names files, with as many targets as sources.
void require_file_pairs(const AlignedFiles& files);
std::vector<AlignedText> open_aligned(const AlignedFiles& files);

/// Sentence pairs, read and tokenized as they are drawn.
class ParallelText : public Corpus {
 public:
  /// If `budget` is positive, each slot is a batch of about that many tokens. Such batching, like
  /// cleaning, tokenizes the whole text up front.
  ParallelText(AlignedText text, PairFormat format, const Cleaning& cleaning, Index budget = 0);

  std::string name() const override { return text_.source->count().name; }
  std::uint64_t fingerprint() const override;
  io::WatchedFiles files() const override { return text_.files(); }
  Index slots() const override { return batched_ ? std::ssize(kept_.starts) - 1 : pairs(); }
  Range numbers(Index slot) const override;
  Index rough_size(Index number) const override {
    return batched_ ? 1 : std::ssize(text_.source->line(line_of(number)));
  }
  Sample sample(Index number, std::uint64_t noise) const override;

  /// The number of pairs left after cleaning.
  Index pairs() const { return kept_.lines.empty() ? text_.pairs : std::ssize(kept_.lines); }
  /// The line that a sample comes from, counting from 0.
  Index line_of(Index number) const { return kept_.lines.empty() ? number : kept_.lines[number]; }

 private:
  SentencePair tokenize(Index line) const;

  AlignedText text_;
  PairFormat format_;
  bool batched_;
  /// The lines that are used. If it is empty, all lines are used in file order.
  LineBatches kept_;
};

}  // namespace proa::data
