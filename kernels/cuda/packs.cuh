// Memory-bound kernels move 16 bytes at a time in each thread, which is the most that one
// instruction can. A `Pack` holds neighbouring values as they lie in memory, and `Values` holds
// them as fp32. A kernel issues several loads before it unpacks the first, so that they overlap.
#pragma once

#include <initializer_list>
#include <type_traits>

#include "kernels/cuda/launch.cuh"
#include "kernels/portable/functions.hpp"
#include "kernels/portable/mask.hpp"

namespace proa::cuda {

using portable::Bf16;
using portable::F16;
using portable::Floats;
using portable::Integers;
using portable::Matrix;
using portable::with_storage;

/// Eight values fill 16 bytes in a 16-bit type, and twice that in fp32.
constexpr int pack_size = 8;

template <int N = pack_size>
struct alignas(N < 4 ? 4 * N : 16) Values {
  float at[N];

  PROA_DEVICE float& operator[](int i) { return at[i]; }
  PROA_DEVICE float operator[](int i) const { return at[i]; }

  PROA_DEVICE Values operator+(const Values& other) const {
    Values sum;
#pragma unroll
    for (int i = 0; i < N; ++i) sum[i] = at[i] + other[i];
    return sum;
  }
};

/// The values `value(0)` to `value(N - 1)`.
template <int N = pack_size, class Value>
PROA_DEVICE Values<N> generate(const Value& value) {
  Values<N> values;
#pragma unroll
  for (int i = 0; i < N; ++i) values[i] = value(i);
  return values;
}

/// Rounds two values to a 16-bit type. `first` goes to the low half, and so to the lower address.
template <class T>
PROA_DEVICE std::uint32_t cast_pair(float first, float second) {
  std::uint32_t pair;
#if __CUDA_ARCH__ >= 800
  if constexpr (std::is_same_v<T, Bf16>)
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(second), "f"(first));
  else
    asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(second), "f"(first));
#else
  pair = (T{} = first).bits | std::uint32_t{(T{} = second).bits} << 16U;
#endif
  return pair;
}

template <class T, int N = pack_size>
struct Pack {
  static constexpr int bytes = N * sizeof(T);
  /// What one instruction moves.
  using Unit = std::conditional_t<bytes == 8, uint2, uint4>;
  static constexpr int units = bytes / sizeof(Unit);

  Unit data[units];

  PROA_DEVICE static Pack load(const T* from) {
    Pack pack;
#pragma unroll
    for (int i = 0; i < units; ++i) pack.data[i] = reinterpret_cast<const Unit*>(from)[i];
    return pack;
  }

  /// To global memory. `__stwb` is an ordinary store, but one that the compiler cannot split into
  /// single words, as it sometimes does with an assignment.
  PROA_DEVICE void store(T* to) const {
#pragma unroll
    for (int i = 0; i < units; ++i) __stwb(reinterpret_cast<Unit*>(to) + i, data[i]);
  }

  PROA_DEVICE static Pack of(const Values<N>& values) {
    std::uint32_t words[bytes / 4];
#pragma unroll
    for (int i = 0; i < bytes / 4; ++i) {
      if constexpr (sizeof(T) == 4)
        words[i] = __float_as_uint(values[i]);
      else
        words[i] = cast_pair<T>(values[2 * i], values[2 * i + 1]);
    }
    Pack pack;
#pragma unroll
    for (int i = 0; i < units; ++i) {
      if constexpr (bytes == 8)
        pack.data[i] = {words[0], words[1]};
      else
        pack.data[i] = {words[4 * i], words[4 * i + 1], words[4 * i + 2], words[4 * i + 3]};
    }
    return pack;
  }

  PROA_DEVICE Values<N> values() const {
    return generate<N>([&](int i) -> float {
      const int word_index = i * sizeof(T) / 4;
      const Unit& unit = data[word_index / 4];
      const std::uint32_t words[] = {unit.x, unit.y, unit.z, unit.w};
      const std::uint32_t word = words[word_index % 4];
      if constexpr (std::is_same_v<T, float>)
        return __uint_as_float(word);
      else if constexpr (std::is_same_v<T, Bf16>)
        return __uint_as_float(i % 2 == 0 ? word << 16U : word & 0xFFFF0000U);
      else
        return F16{static_cast<std::uint16_t>(i % 2 == 0 ? word : word >> 16U)};
    });
  }
};

template <class T>
PROA_DEVICE Pack<T> load_pack(const Matrix<T>& from, Index row, int column) {
  return Pack<T>::load(&from(row, column));
}

/// Returns the values as they were stored, that is after rounding.
template <class T>
PROA_DEVICE Values<> store_pack(const Matrix<T>& to, Index row, int column,
                                const Values<>& values) {
  const Pack<T> pack = Pack<T>::of(values);
  pack.store(&to(row, column));
  return pack.values();
}

/// Dropout's factors for the pack at `column`. With a rate of zero, nothing is hashed.
PROA_DEVICE Values<> dropout_factors(const portable::MaskRow& mask, int column) {
  if (mask.threshold == 0) return generate([&](int) { return mask.scale; });
  return generate([&](int i) { return mask(column + i); });
}

/// Whether the fused kernels are on, and the rows of these tensors are made of aligned packs.
inline bool takes_packs(const Device& device, std::initializer_list<Tensor> tensors) {
  for (const Tensor& tensor : tensors) {
    const bool aligned = reinterpret_cast<std::uintptr_t>(tensor.device_address()) % 16 == 0;
    const bool fits_int = tensor.rows() < 1 << 30 && tensor.columns() < 1 << 30;
    if (!aligned || !fits_int || tensor.stride() % pack_size != 0 ||
        tensor.columns() % pack_size != 0)
      return false;
  }
  return device.fast_paths().fused_kernels;
}

// The rest serves arrays of any length and alignment. A pack that is misaligned, or that sticks out
// at either end of the array, is moved one value at a time.

template <int N, class T>
PROA_DEVICE bool is_whole_pack(const T* array, int first, int count) {
  constexpr int alignment = sizeof(typename Pack<T, N>::Unit);
  return first >= 0 && first + N <= count &&
         reinterpret_cast<std::uintptr_t>(array + first) % alignment == 0;
}

/// array[first] and the following, with `filler` outside array[0] to array[count - 1].
template <int N>
PROA_DEVICE Values<N> load_clipped(const float* array, int first, int count, float filler) {
  if (is_whole_pack<N>(array, first, count)) return Pack<float, N>::load(array + first).values();
  return generate<N>(
      [&](int i) { return first + i >= 0 && first + i < count ? array[first + i] : filler; });
}

template <int N, class T>
PROA_DEVICE void store_clipped(T* array, int first, int count, const Values<N>& values) {
  if (is_whole_pack<N>(array, first, count)) return Pack<T, N>::of(values).store(array + first);
#pragma unroll
  for (int i = 0; i < N; ++i)
    if (first + i >= 0 && first + i < count) array[first + i] = values[i];
}

}  // namespace proa::cuda
