#pragma once

#include <string>
#include <vector>

#include "convert/safetensors.hpp"
#include "model/stage.hpp"

namespace proa {

/// Tensors under NeMo's names, such as weights or their gradients, read as our parameters.
class NemoTensors {
 public:
  struct Slice {
    std::vector<float> values;
    /// NeMo's name for the tensor that holds it, and that tensor's largest magnitude.
    std::string name;
    float largest = 0;
  };

  /// Every name in `file` that counts starts with `prefix`. Throws if the model lacks one of them.
  NemoTensors(const Safetensors& file, std::string prefix, const Model& model);

  /// This rank's slice. Throws if the tensor is missing or misshapen.
  Slice slice_for(const ShardedTensor& parameter) const;

 private:
  const Safetensors& file_;
  std::string prefix_;
  const ModelConfig& config_;
  bool fused_gates_ = true;
};

/// The rows of the word table in NeMo's weights. NeMo has no key for it.
Index nemo_embedding_rows(const Safetensors& weights);

void load_nemo_weights(const Safetensors& weights, Stage& stage);

}  // namespace proa
