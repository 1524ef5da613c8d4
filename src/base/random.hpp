#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <numbers>

#include "kernels/runtime/hash.hpp"
#include "kernels/runtime/tensor.hpp"

namespace proa {

/// A stream of random numbers that depends only on its key.
class Random {
 public:
  explicit Random(std::uint64_t key) : key_(key) {}

  /// In [0, 1).
  double uniform() { return static_cast<double>(next() >> 11U) * 0x1p-53; }
  double normal() {
    const double radius = std::sqrt(-2 * std::log1p(-uniform()));
    return radius * std::cos(2 * std::numbers::pi * uniform());
  }
  Index below(Index count) { return static_cast<Index>(next() % count); }

 private:
  std::uint64_t next() { return derive(key_, counter_++); }

  std::uint64_t key_;
  std::uint64_t counter_ = 0;
};

/// Returns item `index` of a random permutation of 0 to size - 1, without storing the permutation.
/// It applies a Feistel network over the next power of four, repeatedly until the result is in
/// range.
inline Index permuted(std::uint64_t key, Index size, Index index) {
  constexpr int rounds = 8;
  // Networks with halves of under three bits favour some orders.
  const auto bits = static_cast<unsigned>(std::bit_width(static_cast<std::uint64_t>(size - 1)));
  const unsigned half = bits < 6 ? 3 : (bits + 1) / 2;
  const std::uint64_t mask = (std::uint64_t{1} << half) - 1;
  auto value = static_cast<std::uint64_t>(index);
  do {
    for (int round = 0; round < rounds; ++round) {
      const std::uint64_t left = value >> half, right = value & mask;
      value = (right << half) | (left ^ (derive(key, right * rounds + round) & mask));
    }
  } while (value >= static_cast<std::uint64_t>(size));
  return static_cast<Index>(value);
}

}  // namespace proa
