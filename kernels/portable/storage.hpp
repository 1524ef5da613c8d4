// How kernels see tensors. The 16-bit types are our own because Kokkos's are plain floats on
// the CPU. They are storage only: all arithmetic is fp32.
#pragma once

#include <cstdint>
#include <cstring>

#include "kernels/runtime/hash.hpp"
#include "kernels/runtime/tensor.hpp"

namespace proa::portable {

PROA_INLINE float as_float(std::uint32_t bits) {
  float value = 0;
  memcpy(&value, &bits, sizeof value);
  return value;
}

PROA_INLINE std::uint32_t as_bits(float value) {
  std::uint32_t bits = 0;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

/// Both types round to nearest, ties to even. A GPU has instructions for that. On a CPU it is done
/// without branches, so that loops vectorise.
struct Bf16 {
  std::uint16_t bits;

  PROA_INLINE operator float() const { return as_float(std::uint32_t{bits} << 16U); }

  PROA_INLINE Bf16& operator=(float value) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
    asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(value));
#else
    const std::uint32_t wide = as_bits(value);
    const std::uint32_t rounded = (wide + 0x7FFFU + ((wide >> 16U) & 1U)) >> 16U;
    bits = static_cast<std::uint16_t>((wide & 0x7FFFFFFFU) > 0x7F800000U ? 0x7FC0U : rounded);
#endif
    return *this;
  }
};

struct F16 {
  std::uint16_t bits;

  static constexpr std::uint32_t rebias = (127U - 15U) << 23U;

  PROA_INLINE operator float() const {
#ifdef __CUDA_ARCH__
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
#else
    const std::uint32_t magnitude = bits & 0x7FFFU;
    const float tiny = static_cast<float>(static_cast<int>(magnitude)) * 0x1p-24F;
    std::uint32_t wide = (magnitude << 13U) + (magnitude >= 0x7C00U ? 2 * rebias : rebias);
    wide = magnitude < 0x0400U ? as_bits(tiny) : wide;
    return as_float(wide | ((bits & 0x8000U) << 16U));
#endif
  }

  PROA_INLINE F16& operator=(float value) {
#ifdef __CUDA_ARCH__
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
#else
    const std::uint32_t wide = as_bits(value) & 0x7FFFFFFFU;
    // Adding one half makes the hardware round to the spacing of subnormal halves.
    const std::uint32_t tiny = as_bits(as_float(wide) + 0.5F) - as_bits(0.5F);
    std::uint32_t narrow = (wide - rebias + 0xFFFU + ((wide >> 13U) & 1U)) >> 13U;
    narrow = wide < as_bits(0x1p-14F) ? tiny : narrow;
    narrow = wide >= as_bits(65536.0F) ? 0x7C00U : narrow;
    narrow = wide > 0x7F800000U ? 0x7E00U : narrow;
    bits = static_cast<std::uint16_t>(narrow | ((as_bits(value) >> 16U) & 0x8000U));
#endif
    return *this;
  }
};

constexpr DType element_of(float /*storage*/) { return DType::f32; }
constexpr DType element_of(Bf16 /*storage*/) { return DType::bf16; }
constexpr DType element_of(F16 /*storage*/) { return DType::f16; }
constexpr DType element_of(std::int32_t /*storage*/) { return DType::i32; }

/// A typed view that kernels capture by value. That of an absent tensor is false.
template <class T>
class Matrix {
 public:
  explicit Matrix(const Tensor& tensor)
      : data_(static_cast<T*>(tensor.device_address())), stride_(tensor.stride()) {
    require(!tensor || tensor.type() == element_of(T{}), "a tensor has its kernel's element type");
  }

  PROA_INLINE explicit operator bool() const { return data_ != nullptr; }
  PROA_INLINE T& operator()(Index row, Index column) const { return data_[row * stride_ + column]; }
  PROA_INLINE Index stride() const { return stride_; }
  /// Indexes a contiguous tensor as one vector.
  PROA_INLINE T& operator[](Index index) const { return data_[index]; }

 private:
  T* data_;
  Index stride_;
};

using Floats = Matrix<float>;
using Integers = Matrix<std::int32_t>;

/// Calls `body` with a value of the tensor's floating type. nvcc allows no kernel inside a generic
/// lambda, so `body` only forwards to a function template.
template <class Body>
void with_storage(const Tensor& tensor, const Body& body) {
  require(tensor.type() != DType::i32, "a tensor holds floating values");
  if (tensor.type() == DType::bf16)
    body(Bf16{});
  else if (tensor.type() == DType::f16)
    body(F16{});
  else
    body(float{});
}

}  // namespace proa::portable
