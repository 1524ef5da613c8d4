#include "kernels/runtime/tensor.hpp"

#include <stdexcept>
#include <string>
#include <utility>

#include "kernels/runtime/pool.hpp"

namespace proa {

Tensor::Tensor(Allocation* allocation, Index rows, Index columns, DType type)
    : allocation_(allocation), layout_{allocation->data, rows, columns, columns, type} {}

Tensor::Tensor(const Tensor& other) : allocation_(other.allocation_), layout_(other.layout_) {
  if (allocation_) ++allocation_->references;
}

Tensor::Tensor(Tensor&& other) noexcept
    : allocation_(std::exchange(other.allocation_, nullptr)),
      layout_(std::exchange(other.layout_, {})) {}

Tensor& Tensor::operator=(Tensor other) noexcept {
  std::swap(allocation_, other.allocation_);
  std::swap(layout_, other.layout_);
  return *this;
}

Tensor::~Tensor() {
  if (allocation_ && --allocation_->references == 0) allocation_->pool->give_back(allocation_);
}

Tensor Tensor::view(Index first, Index rows, Index columns, Index stride) const {
  Tensor result = *this;
  result.layout_ = {layout_.data + first * bytes_of(type()), rows, columns, stride, type()};
  return result;
}

Tensor Tensor::row_range(Index first, Index count) const {
  require(first >= 0 && count >= 0 && first + count <= rows(), "a row range lies in its tensor");
  return view(first * stride(), count, columns(), stride());
}

Tensor Tensor::column_range(Index first, Index count) const {
  require(first >= 0 && count >= 0 && first + count <= columns(),
          "a column range lies in its tensor");
  return view(first, rows(), count, stride());
}

Tensor Tensor::carve(Index first, Index rows, Index columns) const {
  require(contiguous() && first >= 0 && first + rows * columns <= size(),
          "a carved view lies in a contiguous tensor");
  return view(first, rows, columns, columns);
}

void require(bool condition, const char* contract) {
  if (!condition) throw std::logic_error(std::string("internal error: expected that ") + contract);
}

}  // namespace proa
