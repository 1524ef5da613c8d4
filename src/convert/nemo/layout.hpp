#pragma once

#include <string>
#include <vector>

#include "deck/config.hpp"
#include "parallel/sharded_tensor.hpp"

namespace proa::convert {

/// Where one of our parameters lies among NeMo's unsharded tensors.
struct NemoSource {
  std::string name;
  /// NeMo's tensor fuses `parts` of our parameters, such as query, key and value, and ours is
  /// number `part`. They are interleaved in `groups` groups, usually one for each head.
  Index parts = 1;
  Index part = 0;
  Index groups = 1;

  /// Our parameter's values, given all those of NeMo's tensor.
  std::vector<float> extract(const std::vector<float>& fused) const;
};

/// `fused_gates` means that the gate and up projections are one tensor, as with NeMo's fast-*
/// activations.
NemoSource nemo_source(const std::string& parameter, const model::ModelConfig& model,
                       bool fused_gates);

}  // namespace proa::convert
