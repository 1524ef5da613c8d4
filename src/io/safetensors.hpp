#pragma once

#include <functional>

#include "io/tensor_file.hpp"

namespace proa::io {

TensorFile read_safetensors(const std::string& path);

struct TensorToWrite {
  std::string name;
  std::vector<Index> shape;
  std::function<std::vector<float>()> values;
};

/// Writes the tensors with only one in memory at a time. It throws for a value that `type` cannot
/// hold.
void write_safetensors(const std::string& path, const std::vector<TensorToWrite>& tensors,
                       DType type = DType::f32);

}  // namespace proa::io
