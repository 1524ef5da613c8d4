// NeMo's rules for `clean` and `tokens_in_batch`.
#pragma once

#include <cstdint>
#include <vector>

#include "data/pairs/pair_files.hpp"

namespace proa::data {

/// A pair's number in its corpus, from 0, and its lengths with bos and eos.
struct MeasuredPair {
  std::int32_t source, target;
  Index number;
};

/// Whether a pair is within the limits of `clean`, apart from the greatest length.
bool is_clean(const MeasuredPair& pair, const NemoCleaning& limits);

/// The pairs' numbers in all batches, concatenated.
struct PairBatches {
  std::vector<Index> pairs;
  /// The offset in `pairs` of each batch, followed by the end of the last.
  std::vector<Index> starts{0};
};

/// Groups pairs of similar length, so that rows x (longest source + longest target) is within the
/// budget. As in NeMo, a batch of up to eight rows keeps the row that exceeded the budget.
PairBatches batch_by_tokens(std::vector<MeasuredPair> pairs, Index budget);

}  // namespace proa::data
