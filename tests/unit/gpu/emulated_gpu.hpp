// Stands in for `cuda::RealGpu`, so that the kernels' own source runs on the CPU. Each thread of a
// block is a fibre, and the warp-wide instructions follow the fragment layouts of the PTX manual.
//
// It is stricter than a GPU. Shared memory starts as NaN, a copy arrives only when it is waited
// for, each warp runs as far ahead as barriers allow, and a misaligned, stray or divergent access
// throws.
#pragma once

#include <cmath>
#include <cstdint>
#include <functional>

#include "kernels/device.hpp"
#include "kernels/portable/storage.hpp"

namespace proa::testing {

struct EmulatedGpu {
  /// Whether a block's last warp runs first. A missing barrier shows in one order or the other.
  static inline bool warps_reversed = false;

  template <class Kernel>
  static void launch(const Device& /*device*/, const Kernel& kernel, int blocks,
                     std::size_t shared) {
    run_blocks(blocks, shared,
               [&](void* memory) { kernel(*static_cast<typename Kernel::Shared*>(memory)); });
  }

  static void run_blocks(int blocks, std::size_t shared_bytes,
                         const std::function<void(void*)>& thread_body);

  static int thread();
  static int block();
  static void barrier();
  static float from_lane_xor(float value, int bits);

  template <int Bytes>
  static void start_copy(void* to, const void* from, bool present) {
    queue_copy(to, from, Bytes, present);
  }
  static void finish_copies();

  static void load_matrices(const void* row, std::uint32_t (&to)[4]);
  static void load_transposed(const void* row, std::uint32_t (&to)[4]);

  template <class T>
  static void multiply_add(T /*storage*/, const std::uint32_t (&a)[4], std::uint32_t b_low,
                           std::uint32_t b_high, float (&c)[4]) {
    const std::uint32_t pairs[6] = {a[0], a[1], a[2], a[3], b_low, b_high};
    float values[12];
    for (int i = 0; i < 12; ++i)
      values[i] = T{static_cast<std::uint16_t>(pairs[i / 2] >> (i % 2 * 16))};
    multiply_fragments(values, c);
  }

  template <class T>
  static std::uint32_t narrow(T storage, float first, float second) {
    const std::uint32_t low = (storage = first).bits, high = (storage = second).bits;
    return low | high << 16U;
  }

  static void store_pair(void* to, std::uint32_t pair);
  static float power_of_two(float exponent) { return std::exp2(exponent); }

 private:
  static void queue_copy(void* to, const void* from, int bytes, bool present);
  /// `values` is a0 to a7, then b0 to b3.
  static void multiply_fragments(const float* values, float* c);
};

}  // namespace proa::testing
