#pragma once

#include <vector>

#include "convert/safetensors.hpp"
#include "model/model.hpp"

namespace proa {

/// Turns NeMo's padded enc_ids, dec_ids and labels, with their masks, into samples for `model`.
std::vector<Sample> read_nemo_batch(const Safetensors& batch, const Model& model);

}  // namespace proa
