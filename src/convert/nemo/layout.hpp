#pragma once

#include <string>
#include <vector>

#include "deck/config.hpp"
#include "parallel/sharded_tensor.hpp"

namespace proa::convert {

/// Where one of our parameters lies among NeMo's unsplit tensors.
struct NemoSource {
  std::string name;
  /// NeMo's tensor holds `parts` of ours, in `groups` runs each. Ours is number `part`.
  Index parts = 1;
  Index part = 0;
  Index groups = 1;

  /// Our parameter's values, given all those of NeMo's tensor.
  std::vector<float> extract(const std::vector<float>& fused) const;
};

/// `fused_gates` says that a gate and its partner are one tensor, as with the fast- activations.
NemoSource nemo_source(const std::string& parameter, const model::ModelConfig& model,
                       bool fused_gates);

}  // namespace proa::convert
