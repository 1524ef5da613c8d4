#pragma once

#include <array>
#include <span>
#include <vector>

#include "base/sample.hpp"
#include "base/share.hpp"
#include "kernels/ops/embedding.hpp"
#include "kernels/ops/sequences.hpp"
#include "kernels/runtime/device.hpp"
#include "model/spec/layer_spec.hpp"
#include "model/spec/model_config.hpp"

namespace proa::model {

template <class Value>
struct BySide {
  Value source{}, latent{}, target{};

  const Value& operator[](Side side) const {
    return side == Side::source ? source : (side == Side::latent ? latent : target);
  }
};

/// One side's sequences, packed end to end.
struct Packed {
  Index tokens = 0;
  /// One more than the greatest position.
  Index reach = 0;
  Sequences sequences;
  Lookup words, positions;
  Tensor dropout_keys;
};

/// Where a decoding step finds and puts self-attention's keys and values.
struct CachePlan {
  Index rows = 0;
  Sequences sequences;
  Tensor new_rows;
  /// Rows to copy first, as `move_rows` takes them; may be absent.
  Tensor moves;
};

/// A micro-batch on the device.
struct Batch : BySide<Packed> {
  Tensor labels;
  CachePlan cache;

  // With no decoder.
  Lookup segments;
  /// int32: the rows that have labels, and each sample's first.
  Tensor masked_rows, first_rows;
  /// Each sample's int32 class or fp32 score; absent if they have none.
  Tensor answers;
  /// Each sample's rows and dropout key, on the host.
  std::vector<Range> spans;
  std::vector<std::uint64_t> keys;
};

/// Packs the sources, and the targets if the samples have any. The dropout keys get `filler` more
/// rows.
Batch pack_batch(const Device& device, const ModelConfig& model, std::span<const Sample> samples,
                 Index filler = 0);

/// Packs sequences that all start at position `first_position`. `keys` gives each one's dropout
/// key.
Packed pack_sequences(const Device& device, const std::vector<const Tokens*>& sequences,
                      const std::vector<std::uint64_t>& keys, Index first_position = 0,
                      Index filler = 0);

/// Sequences that are only attended to, and so need no more than their spans.
Sequences key_sequences(const Device& device, const std::vector<Range>& spans);

}  // namespace proa::model
