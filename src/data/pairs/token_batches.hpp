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

/// Line numbers in batches, end to end.
struct LineBatches {
  std::vector<Index> lines;
  /// Where each batch starts, and the last ends.
  std::vector<Index> starts{0};
};

/// Groups pairs of like lengths, so that rows x (longest source + longest target) is within the
/// budget. A batch of up to eight rows has one row too many.
LineBatches batch_by_tokens(std::vector<MeasuredPair> pairs, Index budget);

}  // namespace proa::data
