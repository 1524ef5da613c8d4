#pragma once

#include <vector>

#include "io/tensor_file.hpp"
#include "model/model.hpp"

namespace proa::convert {

/// Turns NeMo's padded enc_ids, dec_ids and labels, with their masks, into samples for `model`. For
/// an encoder-only model, every position gets a label, and `segments` tells the two texts apart.
std::vector<Sample> read_nemo_batch(const io::TensorFile& batch, const model::Model& model);

}  // namespace proa::convert
