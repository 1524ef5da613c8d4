#include "io/tensor_file.hpp"

#include <fmt/ranges.h>

#include <bit>
#include <cmath>

#include "base/errors.hpp"
#include "base/mapped_file.hpp"

namespace proa::io {
namespace {

float from_half(std::uint16_t bits) {
  const unsigned exponent = (bits >> 10U) & 31U, fraction = bits & 1023U;
  const float size = exponent == 0
                         ? static_cast<float>(fraction) * 0x1p-24F
                         : std::bit_cast<float>((exponent == 31 ? 255U : exponent + 112U) << 23U |
                                                fraction << 13U);
  return (bits & 0x8000U) != 0 ? -size : size;
}

float from_bf16(std::uint16_t bits) { return std::bit_cast<float>(std::uint32_t{bits} << 16U); }

[[noreturn]] void refuse_size(const StoredTensor& tensor) {
  throw InputError("{}: the data of {} does not fit its shape {}", tensor.storage.name, tensor.name,
                   tensor.shape);
}

/// Returns the strides, after checking that the tensor fits in a storage of `stored` elements.
std::vector<Index> checked_strides(const StoredTensor& tensor, Index stored) {
  std::vector<Index> strides = tensor.strides;
  strides.resize(tensor.shape.size());
  Index count = 1, last = tensor.offset;
  if (last < 0 || last >= stored) refuse_size(tensor);
  for (std::size_t axis = strides.size(); axis-- > 0;) {
    const Index size = tensor.shape[axis];
    if (tensor.strides.empty()) strides[axis] = count;
    if (size == 1) strides[axis] = 0;
    if (size < 1 || size > stored / count || strides[axis] < 0 ||
        strides[axis] > (stored - 1 - last) / std::max<Index>(size - 1, 1))
      refuse_size(tensor);
    count *= size;
    last += (size - 1) * strides[axis];
  }
  return strides;
}

template <class Stored, class Convert>
auto gather(const StoredTensor& tensor, const Convert& convert) {
  const std::string_view bytes = tensor.storage.bytes;
  const std::vector<Index>&shape = tensor.shape,
        strides = checked_strides(tensor, static_cast<Index>(bytes.size() / sizeof(Stored)));
  Index count = 1;
  for (const Index size : shape) count *= size;
  const Index width = shape.empty() ? 1 : shape.back(), step = shape.empty() ? 0 : strides.back();
  std::vector<decltype(convert(Stored()))> values(count);
  for (Index row = 0; row < count / width; ++row) {
    Index first = tensor.offset;
    for (Index axis = std::ssize(shape) - 2, rest = row; axis >= 0; rest /= shape[axis--])
      first += rest % shape[axis] * strides[axis];
    for (Index column = 0; column < width; ++column) {
      Stored value{};
      std::memcpy(&value, &bytes[(first + column * step) * sizeof value], sizeof value);
      values[row * width + column] = convert(value);
    }
  }
  return values;
}

}  // namespace

FileBytes FileBytes::of(const std::string& path) {
  const auto mapping = std::make_shared<const MappedFile>(path);
  if (mapping->bytes().starts_with("version https://git-lfs"))
    throw InputError("{} is only a Git LFS pointer; fetch the file with `git lfs pull`", path);
  return {path, mapping->bytes(), mapping};
}

FileBytes FileBytes::member(const std::string& member_name, Range range) const {
  return {member_name.empty() ? name : name + "/" + member_name,
          bytes.substr(range.first, range.count), mapping};
}

std::vector<float> StoredTensor::floats() const {
  const auto narrowed = [](auto value) { return static_cast<float>(value); };
  switch (type) {
    case Type::f64: return gather<double>(*this, narrowed);
    case Type::f32: return gather<float>(*this, narrowed);
    case Type::f16: return gather<std::uint16_t>(*this, from_half);
    case Type::bf16: return gather<std::uint16_t>(*this, from_bf16);
    default: throw InputError("{}: {} is not fp64, fp32, fp16 or bf16", storage.name, name);
  }
}

std::vector<std::int64_t> StoredTensor::integers() const {
  if (type != Type::i64) throw InputError("{}: {} is not int64", storage.name, name);
  return gather<std::int64_t>(*this, [](std::int64_t value) { return value; });
}

StoredTensor StoredTensor::part(Index number, Index parts) const {
  if (shape.empty() || shape.front() % parts != 0)
    throw InputError("{}: {} has the shape {}, which is not {} equal parts", storage.name, name,
                     shape, parts);
  StoredTensor view = *this;
  view.strides = checked_strides(*this, std::ssize(storage.bytes));
  view.shape.front() /= parts;
  view.offset += number * view.shape.front() * view.strides.front();
  return view;
}

void StoredTensor::require_shape(const std::vector<Index>& wanted) const {
  const auto squeezed = [](std::vector<Index> sizes) {
    std::erase(sizes, 1);
    return sizes;
  };
  if (squeezed(shape) != squeezed(wanted))
    throw InputError("{}: {} has the shape {}, but the model's settings make it {}", storage.name,
                     name, shape, wanted);
}

const StoredTensor& TensorFile::at(const std::string& name) const {
  const auto found = tensors.find(name);
  if (found == tensors.end()) throw InputError("{} lacks the tensor {}", path, name);
  return found->second;
}

Index TensorFile::size_of(const std::string& name, std::size_t axis) const {
  const StoredTensor& tensor = at(name);
  if (tensor.shape.size() != 2)
    throw InputError("{}: {} has the shape {}, and must be a matrix", path, tensor.name,
                     tensor.shape);
  return tensor.shape[axis];
}

}  // namespace proa::io
