#pragma once

#include <memory>

#include "data/corpus.hpp"
#include "data/corpus/token_source.hpp"
#include "data/objectives/objective.hpp"

namespace proa::data {

/// Makes pre-training samples from a range of documents. The text is split into the fewest windows
/// that hold it, of nearly equal length, and the objective corrupts each window. Documents are
/// either split one by one (`apart`) or concatenated first (`joined`).
///
/// With `apart`, the first slot of document d is d + (tokens before d) / window. That leaves room
/// for all its windows and at most one empty slot, so a binary search finds a slot's document
/// without a lookup table.
class WindowedCorpus : public Corpus {
 public:
  enum class Documents { apart, joined };

  WindowedCorpus(std::shared_ptr<const TokenSource> source, Range documents, Documents treatment,
                 std::shared_ptr<const Objective> objective, Index vocabulary);

  std::string name() const override { return source_->name(); }
  std::uint64_t fingerprint() const override;
  io::WatchedFiles files() const override { return source_->files(); }
  Index slots() const override { return slots_; }
  bool filled(Index slot) const override { return window_at(slot).count > 0; }
  Index count_samples(Index enough) const override;
  Index rough_size(Index slot) const override { return window_at(slot).count; }
  Sample sample(Index slot, std::uint64_t noise) const override;

  Index tokens() const { return tokens_.count; }

 private:
  Index first_slot(Index document) const;
  Index length_of(Index document) const;
  Range window_at(Index slot) const;
  std::vector<Index> sentence_starts(Range window) const;
  Tokens text_apart_from(Range window, Index length, Random& random) const;

  std::shared_ptr<const TokenSource> source_;
  Range documents_, tokens_;
  bool joined_;
  std::shared_ptr<const Objective> objective_;
  Index vocabulary_;
  Index slots_;
};

}  // namespace proa::data
