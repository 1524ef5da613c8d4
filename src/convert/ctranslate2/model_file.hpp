// CTranslate2's model.bin, in binary version 6: a flat list of named variables, some of which are
// aliases of others. Its options, such as the number of heads, are scalar variables.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <variant>
#include <vector>

#include "base/files.hpp"
#include "kernels/runtime/tensor.hpp"

namespace proa::convert::ctranslate2 {

enum class Quantization { none, int8 };

/// Values that are read only when they are written, so that one tensor is in memory at a time.
struct Array {
  std::vector<Index> shape;
  std::function<std::vector<float>()> read;
};

class ModelFile {
 public:
  /// Flags and enumerations are int8.
  using Scalar = std::variant<std::int8_t, std::int16_t, std::int32_t, float>;

  explicit ModelFile(Quantization quantization) : quantization_(quantization) {}

  void add_scalar(const std::string& name, Scalar value) { scalars_[name] = value; }
  void add_flag(const std::string& name, bool value) {
    add_scalar(name, static_cast<std::int8_t>(value));
  }
  void add_array(const std::string& name, Array array) { arrays_[name] = std::move(array); }
  /// Adds the matrix of a linear layer or an embedding. Only these are quantised.
  void add_weight(const std::string& name, Array matrix);
  void add_alias(const std::string& name, const std::string& target) { aliases_[name] = target; }

  void write(const std::string& path) const;

 private:
  Quantization quantization_;
  std::map<std::string, Scalar> scalars_;
  std::map<std::string, Array> arrays_, quantized_;
  std::map<std::string, std::string> aliases_;
};

}  // namespace proa::convert::ctranslate2
