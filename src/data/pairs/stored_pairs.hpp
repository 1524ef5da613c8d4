// Sentence pairs that were tokenized beforehand.
#pragma once

#include <memory>

#include "data/corpus.hpp"
#include "data/pairs/pair_format.hpp"
#include "data/text_account.hpp"

namespace proa::data {

class StoredPairs : public Corpus {
 public:
  /// The tokens of a sample, before it is truncated and framed.
  virtual SentencePair pair(Index number) const = 0;
  /// Whether each slot is a whole batch.
  virtual bool has_batches() const = 0;
};

/// Counts the cuts and the unknown tokens in a sample of the corpus.
TextAccount sample_account(const StoredPairs& corpus, const PairFormat& format);

/// Opens two Megatron corpora that are aligned sentence by sentence.
std::shared_ptr<const StoredPairs> open_indexed_pairs(const std::string& source_prefix,
                                                      const std::string& target_prefix,
                                                      const PairFormat& format);

/// One of NeMo's tarred datasets. Either `metadata` or `tars` may be empty, and `tars` may hold
/// ranges such as {0..9}.
struct TarredSet {
  std::string metadata;
  std::vector<std::string> tars;
  bool reversed = false;
};

/// Each slot of this corpus is a whole batch. Opening it reads the headers of all the tars.
std::shared_ptr<const StoredPairs> open_tarred_pairs(const TarredSet& set,
                                                     const PairFormat& format);

/// Expands each range such as {0..9}. The braces may also be (), [], <> or _OP_ and _CL_.
std::vector<std::string> expand_ranges(const std::string& pattern);

}  // namespace proa::data
