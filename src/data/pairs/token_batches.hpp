// NeMo's rules for `clean` and `tokens_in_batch`.
#pragma once

#include <cstdint>
#include <vector>

#include "data/pairs/aligned_files.hpp"

namespace proa::data {

/// A pair's line, from 0, and its lengths with bos and eos.
struct MeasuredPair {
  std::int32_t source, target;
  Index line;
};

bool is_clean(const MeasuredPair& pair, const Cleaning& limits, Index longest);

/// The line numbers of all batches, concatenated.
struct LineBatches {
  std::vector<Index> lines;
  /// The offset in `lines` of each batch, followed by the end of the last.
  std::vector<Index> starts{0};
};

/// Groups pairs of similar length, so that rows x (longest source + longest target) is within the
/// budget. As in NeMo, a batch of up to eight rows keeps the row that exceeded the budget.
LineBatches batch_by_tokens(std::vector<MeasuredPair> pairs, Index budget);

}  // namespace proa::data
