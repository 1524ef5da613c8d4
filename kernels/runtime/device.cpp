#include "kernels/runtime/device.hpp"

#include "kernels/ops/elementwise.hpp"
#include "kernels/runtime/backend.hpp"

namespace proa {
namespace {

template <class Value>
Tensor upload_as(const Device& device, const std::vector<Value>& values, Index columns,
                 DType type) {
  const auto count = static_cast<Index>(values.size());
  require(columns > 0 && count % columns == 0, "uploaded values fill whole rows");
  Tensor result = device.empty(count / columns, columns, type);
  device.copy_from_host(values.data(), result);
  return result;
}

}  // namespace

Device Device::with(const FastPaths& paths) const {
  Device result = *this;
  result.fast_paths_ = paths;
  return result;
}

void* Device::stream() const { return backend::kokkos_stream(); }

Tensor Device::empty(Index rows, Index columns, DType type) const {
  return {pool_->take(rows * columns * bytes_of(type)), rows, columns, type};
}

Tensor Device::empty_like(const Tensor& other) const {
  return empty(other.rows(), other.columns(), other.type());
}

Tensor Device::zeros(Index rows, Index columns, DType type) const {
  Tensor result = empty(rows, columns, type);
  fill(*this, 0, result);
  return result;
}

Tensor Device::reserve(Index rows, Index columns, DType type) const {
  Tensor result(pool_->take_exact(rows * columns * bytes_of(type)), rows, columns, type);
  fill(*this, 0, result);
  return result;
}

Tensor Device::upload(const std::vector<float>& values, Index columns) const {
  return upload_as(*this, values, columns, DType::f32);
}

Tensor Device::upload(const std::vector<std::int32_t>& values, Index columns) const {
  return upload_as(*this, values, columns, DType::i32);
}

std::vector<float> Device::download(const Tensor& tensor) const {
  std::vector<float> values(tensor.size());
  copy_to_host(converted(*this, tensor, DType::f32), values.data());
  return values;
}

}  // namespace proa
