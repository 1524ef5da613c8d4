// How attention turns q . k into a weight: the scale, the position bias, the mask and dropout.
// The portable, CPU and CUDA kernels all take these four from here. Positions count from the start
// of a sequence, and an offset is a key's position minus a query's.
#pragma once

#include "kernels/ops/attention.hpp"
#include "kernels/portable/mask.hpp"

namespace proa::portable {

/// Dropout hashes each query and head once, into this, and each key's position once. A weight's
/// random bits are then one multiply-add of the two (Dietzfelbinger's multiply-add-shift hash).
/// That is equally cheap whether a kernel walks along keys or along queries.
struct QueryHash {
  std::uint32_t multiplier;
  std::uint32_t increment;
};

PROA_INLINE std::uint32_t key_hash(Index key_position) {
  return random_bits(0x243F6A8885A308D3ULL, static_cast<std::uint32_t>(key_position));
}

class AttentionScores {
 public:
  explicit AttentionScores(const Attention& attention)
      : bias_(attention.bias),
        dropout_(attention.dropout),
        bias_columns_(static_cast<int>(attention.bias.columns())),
        centre_(bias_columns_ / 2),
        scale_(attention.scale),
        causal_(attention.causal) {}

  // The scale and the bias

  PROA_INLINE float scale() const { return scale_; }
  PROA_INLINE bool has_bias() const { return static_cast<bool>(bias_); }

  /// The bias and its gradient have a column for each offset.
  PROA_INLINE int bias_columns() const { return bias_columns_; }
  PROA_INLINE int bias_column(int offset) const { return centre_ + offset; }
  PROA_INLINE bool has_bias_column(int offset) const {
    return static_cast<unsigned>(bias_column(offset)) < static_cast<unsigned>(bias_columns());
  }

  /// Points to the bias at `offset`. Those of the following keys follow it.
  PROA_INLINE const float* bias_from(Index head, int offset) const {
    return &bias_(head, 0) + bias_column(offset);
  }

  PROA_INLINE float score(float dot, float bias) const { return scale_ * dot + bias; }

  // The mask

  /// A query sees this many of its sequence's keys, starting with the first.
  PROA_INLINE int visible_keys(int query_position, int keys) const {
    return causal_ && query_position < keys ? query_position + 1 : keys;
  }

  /// The same mask from the key's side: every query from this position on sees it.
  PROA_INLINE int first_query_to_see(int key_position) const { return causal_ ? key_position : 0; }

  // Dropout

  PROA_INLINE bool has_dropout() const { return dropout_.threshold() != 0; }

  PROA_INLINE QueryHash query_hash(Index token, Index head) const {
    const std::uint64_t bits = derive(dropout_.key(token), dropout_.first_channel() + head);
    return {static_cast<std::uint32_t>(bits), static_cast<std::uint32_t>(bits >> 32U)};
  }

  PROA_INLINE bool keeps(const QueryHash& query, std::uint32_t hashed_key) const {
    return query.multiplier * hashed_key + query.increment >= dropout_.threshold();
  }

  /// The factor of the weights that are kept.
  PROA_INLINE float kept_scale() const { return dropout_.scale(); }

  PROA_INLINE float dropout_factor(const QueryHash& query, std::uint32_t hashed_key) const {
    return keeps(query, hashed_key) ? kept_scale() : 0.0F;
  }

 private:
  Floats bias_;
  Mask dropout_;
  int bias_columns_;
  int centre_;
  float scale_;
  bool causal_;
};

}  // namespace proa::portable
