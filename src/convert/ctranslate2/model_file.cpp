#include "convert/ctranslate2/model_file.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>

#include "base/errors.hpp"

namespace proa::convert::ctranslate2 {
namespace {

constexpr std::uint32_t binary_version = 6, specification_revision = 7;

template <class Value>
constexpr std::uint8_t type_number() {
  if (std::is_same_v<Value, std::int8_t>) return 1;
  if (std::is_same_v<Value, std::int16_t>) return 2;
  return std::is_same_v<Value, std::int32_t> ? 3 : 0;
}

void write_count(NewFile& file, std::size_t count) {
  file.write_value(static_cast<std::uint32_t>(count));
}

void write_string(NewFile& file, const std::string& text) {
  file.write_value(static_cast<std::uint16_t>(text.size() + 1));
  file.write(text);
  file.write_value('\0');
}

template <class Value>
void write_variable(NewFile& file, const std::string& name, const std::vector<Index>& shape,
                    const std::vector<Value>& values) {
  const std::size_t bytes = values.size() * sizeof(Value);
  if (bytes > std::numeric_limits<std::uint32_t>::max())
    throw InputError("{} takes more than the 4 GiB that CTranslate2 allows a tensor", name);
  write_string(file, name);
  file.write_value(static_cast<std::uint8_t>(shape.size()));
  for (const Index size : shape) write_count(file, size);
  file.write_value(type_number<Value>());
  write_count(file, bytes);
  file.write({reinterpret_cast<const char*>(values.data()), bytes});
}

/// Scales each row so that its largest magnitude becomes 127, and stores the scales beside it.
void write_as_int8(NewFile& file, const std::string& name, const Array& matrix) {
  const std::vector<float> values = matrix.read();
  const Index rows = matrix.shape.front(), columns = matrix.shape.back();
  std::vector<std::int8_t> rounded;
  std::vector<float> scales;
  rounded.reserve(values.size());
  for (Index row = 0; row < rows; ++row) {
    const auto row_values = std::span(values).subspan(row * columns, columns);
    const auto [least, most] = std::ranges::minmax(row_values);
    const float scale = 127 / std::max(std::abs(least), std::abs(most));
    scales.push_back(std::isfinite(scale) ? scale : 1);
    for (const float value : row_values)
      rounded.push_back(static_cast<std::int8_t>(std::rint(value * scales.back())));
  }
  write_variable(file, name, matrix.shape, rounded);
  write_variable(file, name + "_scale", {rows}, scales);
}

}  // namespace

void ModelFile::add_weight(const std::string& name, Array matrix) {
  (quantization_ == Quantization::int8 ? quantized_ : arrays_)[name] = std::move(matrix);
}

void ModelFile::write(const std::string& path) const {
  NewFile file(path);
  file.write_value(binary_version);
  write_string(file, "TransformerSpec");
  file.write_value(specification_revision);
  write_count(file, scalars_.size() + arrays_.size() + 2 * quantized_.size());
  for (const auto& entry : scalars_)
    std::visit([&](auto value) { write_variable(file, entry.first, {}, std::vector{value}); },
               entry.second);
  for (const auto& [name, array] : arrays_) write_variable(file, name, array.shape, array.read());
  for (const auto& [name, matrix] : quantized_) write_as_int8(file, name, matrix);
  write_count(file, aliases_.size());
  for (const auto& [name, target] : aliases_) {
    write_string(file, name);
    write_string(file, target);
  }
  file.commit();
}

}  // namespace proa::convert::ctranslate2
