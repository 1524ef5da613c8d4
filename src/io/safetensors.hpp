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

/// Writes the tensors in fp32, with only one in memory at a time.
void write_safetensors(const std::string& path, const std::vector<TensorToWrite>& tensors);

}  // namespace proa::io
