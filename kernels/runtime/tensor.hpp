#pragma once

#include <cstddef>
#include <cstdint>

namespace proa {

using Index = std::int64_t;

/// Division that rounds up.
constexpr Index divide_up(Index count, Index size) { return (count + size - 1) / size; }

enum class DType : std::uint8_t { f32, bf16, f16, i32 };

constexpr Index bytes_of(DType type) { return type == DType::bf16 || type == DType::f16 ? 2 : 4; }

struct Allocation;

/// A reference-counted handle to a row-major matrix in device memory. Copies and views share the
/// memory. Host code reads it only through `Device::download`. A default-constructed tensor is
/// called absent, and converts to false.
class Tensor {
 public:
  Tensor() = default;
  /// Takes over one reference to `allocation`.
  Tensor(Allocation* allocation, Index rows, Index columns, DType type);
  Tensor(const Tensor& other);
  Tensor(Tensor&& other) noexcept;
  Tensor& operator=(Tensor other) noexcept;
  ~Tensor();

  explicit operator bool() const { return allocation_ != nullptr; }
  Index rows() const { return layout_.rows; }
  Index columns() const { return layout_.columns; }
  /// The number of elements from the start of one row to the start of the next.
  Index stride() const { return layout_.stride; }
  Index size() const { return rows() * columns(); }
  Index bytes() const { return size() * bytes_of(type()); }
  DType type() const { return layout_.type; }
  bool contiguous() const { return rows() <= 1 || stride() == columns(); }

  Tensor row_range(Index first, Index count) const;
  Tensor column_range(Index first, Index count) const;
  /// A [rows, columns] view that starts `first` elements into a contiguous tensor.
  Tensor carve(Index first, Index rows, Index columns) const;

  /// The raw pointer, for kernels and transports. Host code must not dereference it.
  void* device_address() const { return layout_.data; }

 private:
  struct Layout {
    std::byte* data = nullptr;
    Index rows = 0;
    Index columns = 0;
    Index stride = 0;
    DType type = DType::f32;
  };

  Tensor view(Index first, Index rows, Index columns, Index stride) const;

  Allocation* allocation_ = nullptr;
  Layout layout_;
};

/// Throws std::logic_error if a kernel's caller broke its contract.
void require(bool condition, const char* contract);

}  // namespace proa
