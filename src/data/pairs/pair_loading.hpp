// The ways to get `TokenizedPairs`.
#pragma once

#include "data/pairs/stored_pairs.hpp"
#include "data/pairs/tokenized_pairs.hpp"
#include "parallel/shared_map.hpp"

namespace proa::data {

/// Who tokenizes a training corpus, and where the result is kept.
struct PairLoader {
  parallel::Workers workers;
  /// With no folder, or one that lacks the corpus and may not be written, each rank tokenizes into
  /// its own memory.
  std::string cache_folder;
  bool may_write = false;
  /// Smaller corpora are tokenized sooner than they could be stored.
  std::int64_t least_cached_bytes = 0;

  /// Collective.
  std::shared_ptr<const TokenizedPairs> load(const PairInput& input,
                                             const PairRecipe& recipe) const;
  /// Collective. Cleans pairs that were tokenized beforehand.
  std::shared_ptr<const TokenizedPairs> clean(const StoredPairs& stored,
                                              const PairRecipe& recipe) const;
};

/// A validation or test set, whose text is needed for decoding and scoring.
struct HeldOutText {
  explicit HeldOutText(PairInput from);

  PairInput input;
  io::WatchedFiles files;
  std::vector<TextPair> pairs;
};

struct HeldOutPairs {
  std::shared_ptr<const TokenizedPairs> corpus;
  /// The index in the text of each of the corpus's samples.
  std::vector<Index> kept;
};

HeldOutPairs tokenize_held_out(const HeldOutText& text, const PairRecipe& recipe);

}  // namespace proa::data
