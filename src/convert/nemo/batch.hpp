#pragma once

#include <vector>

#include "io/tensor_file.hpp"
#include "model/model.hpp"

namespace proa::convert {

/// Turns NeMo's padded enc_ids, dec_ids and labels, with their masks, into samples for `model`.
/// With no decoder, every place of enc_ids has a label, and `segments` marks the second text.
std::vector<Sample> read_nemo_batch(const io::TensorFile& batch, const model::Model& model);

}  // namespace proa::convert
