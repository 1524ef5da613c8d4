#pragma once

#include "kernels/ops/dropout.hpp"
#include "kernels/portable/storage.hpp"

namespace proa::portable {

/// One row of a dropout mask.
struct MaskRow {
  std::uint64_t key;
  std::uint32_t first;
  std::uint32_t threshold;
  float scale;

  /// The factor of a column: zero or `scale`.
  PROA_INLINE float operator()(int column) const {
    return random_bits(key, first + static_cast<std::uint32_t>(column)) >= threshold ? scale : 0.0F;
  }
};

/// A `Dropout` as kernels capture it. False if it changes nothing.
class Mask {
 public:
  explicit Mask(const Dropout& dropout)
      : keys_(dropout.token_keys),
        site_(dropout.site),
        first_(static_cast<std::uint32_t>(dropout.first_channel)),
        threshold_(static_cast<std::uint32_t>(static_cast<double>(dropout.rate) * 0x1p32)),
        scale_(dropout.gain / (1 - dropout.rate)) {}

  PROA_INLINE explicit operator bool() const { return threshold_ != 0 || scale_ != 1; }

  /// Over a token's channels.
  PROA_INLINE MaskRow channels(Index token) const {
    return {key(token), first_, threshold_, scale_};
  }

  /// The 64 random bits that decide a token's row. They are zero if nothing is dropped.
  PROA_INLINE std::uint64_t key(Index token) const {
    if (threshold_ == 0) return 0;
    const std::uint64_t low = static_cast<std::uint32_t>(keys_(token, 0));
    const std::uint64_t high = static_cast<std::uint32_t>(keys_(token, 1));
    return scramble(((high << 32U) | low) ^ site_);
  }

  PROA_INLINE std::uint32_t first_channel() const { return first_; }
  /// A value is kept if its 32 random bits are at least this.
  PROA_INLINE std::uint32_t threshold() const { return threshold_; }
  /// The factor of the values that are kept.
  PROA_INLINE float scale() const { return scale_; }

 private:
  Integers keys_;
  std::uint64_t site_;
  std::uint32_t first_;
  std::uint32_t threshold_;
  float scale_;
};

}  // namespace proa::portable
