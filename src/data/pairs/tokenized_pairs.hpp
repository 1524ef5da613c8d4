#pragma once

#include "data/corpus.hpp"
#include "data/pairs/augmentation.hpp"
#include "data/pairs/pair_cache.hpp"

namespace proa::data {

/// Pairs that have been tokenized, cleaned and perhaps batched.
class TokenizedPairs : public Corpus {
 public:
  /// `files` are those that the pairs came from.
  TokenizedPairs(std::string name, io::WatchedFiles files, PairFormat format, PairTokens pairs,
                 std::optional<PairAugmenter> augmenter = {});

  std::string name() const override { return name_; }
  std::uint64_t fingerprint() const override { return summary_.fingerprint; }
  io::WatchedFiles files() const override { return files_; }
  Index slots() const override;
  Range numbers(Index slot) const override;
  Index rough_size(Index number) const override;
  Sample sample(Index number, std::uint64_t noise) const override;

  const TextAccount& account() const { return summary_.account; }
  bool has_batches() const { return !summary_.batches.pairs.empty(); }

 private:
  /// Returns the source's tokens if `side` is 0, and the target's if it is 1.
  Range tokens_of(Index number, Index side) const;

  std::string name_;
  io::WatchedFiles files_;
  PairFormat format_;
  std::shared_ptr<const TokenSource> tokens_;
  PairSummary summary_;
  std::optional<PairAugmenter> augmenter_;
};

}  // namespace proa::data
