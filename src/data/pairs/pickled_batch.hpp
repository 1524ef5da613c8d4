#pragma once

#include <string_view>
#include <vector>

#include "tokenizer/pieces.hpp"

namespace proa::data {

/// The rows of a member of NeMo's tars: bos + ids + eos + padding.
struct PickledBatch {
  std::vector<Tokens> sources, targets;
};

/// Reads a pickle of {"src": array, "tgt": array}. It has at least one row.
PickledBatch read_pickled_batch(std::string_view bytes);

}  // namespace proa::data
