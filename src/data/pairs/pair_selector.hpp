#pragma once

#include <functional>
#include <span>
#include <unordered_set>

#include "data/pairs/pair_examiner.hpp"
#include "data/pairs/token_batches.hpp"
#include "data/text_account.hpp"

namespace proa::data {

/// All that is known of a corpus of pairs besides its tokens.
struct PairSummary {
  TextAccount account;
  std::uint64_t fingerprint = 0;
  /// It has no pairs unless each slot is a batch.
  PairBatches batches;
  /// From `PairReader::text_checksums`.
  std::vector<std::uint64_t> text_checksums;
};

/// Sees a corpus's pairs in order, decides which are kept, and accounts for the rest.
class PairSelector {
 public:
  /// Takes a pair as a document of two sentences: their sizes, and their tokens.
  using Store = std::function<void(std::span<const std::int32_t>, std::span<const Token>)>;

  PairSelector(const PairRecipe& recipe, Index prefix_tokens, Store store);

  /// Returns whether the pair was kept. A bad record throws, unless the cleaning drops its kind.
  bool add(ExaminedPair pair);
  /// Makes a batch of the pairs kept since the last call, for a corpus that comes in batches.
  void end_batch();
  Index pairs_read() const { return summary_.account.read; }

  /// Throws if no pair was kept. `name` is the corpus's.
  PairSummary finish(const std::string& name);

 private:
  /// These return the reason to drop a pair, or null.
  const char* find_defect(const ExaminedPair& pair) const;
  const char* find_cleaning_reason(const ExaminedPair& pair);
  const char* find_nemo_reason(const SentencePair& tokens) const;

  void keep(ExaminedPair& pair);

  const PairRecipe& recipe_;
  Index prefix_tokens_, max_source_tokens_;
  Store store_;
  PairSummary summary_;
  Index kept_ = 0;
  std::unordered_set<std::uint64_t> seen_pairs_;
  std::vector<SentencePair> fingerprinted_;
  /// The lengths of the kept pairs, if they are to be batched by tokens.
  std::vector<MeasuredPair> lengths_;
};

}  // namespace proa::data
