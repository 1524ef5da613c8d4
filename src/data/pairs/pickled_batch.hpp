#pragma once

#include <string_view>
#include <vector>

#include "tokenizer/pieces.hpp"

namespace proa::data {

/// One batch from NeMo's tarred datasets. Each row is bos + ids + eos + padding.
struct PickledBatch {
  std::vector<Tokens> sources, targets;
};

/// Reads a pickle of {"src": array, "tgt": array}. The result has at least one row.
PickledBatch read_pickled_batch(std::string_view bytes);

}  // namespace proa::data
