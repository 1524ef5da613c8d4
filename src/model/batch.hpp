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

/// One value for each `Side`.
template <class Value>
struct BySide {
  Value source{}, latent{}, target{};

  const Value& operator[](Side side) const {
    return side == Side::source ? source : (side == Side::latent ? latent : target);
  }
};

/// One side's sequences, packed end to end without padding.
struct Packed {
  Index tokens = 0;
  /// One more than the greatest position.
  Index reach = 0;
  Sequences sequences;
  Lookup words, positions;
  /// Each token's random key, as in `Dropout::token_keys`.
  Tensor dropout_keys;
};

/// Where a decoding step reads and writes self-attention's KV cache.
struct CachePlan {
  /// The size of the cache.
  Index rows = 0;
  Sequences sequences;
  /// int32: the cache row that receives each sequence's new key and value.
  Tensor new_rows;
  /// The cache rows to copy before the step, in the format of `move_rows`. May be absent.
  Tensor moves;
};

/// A micro-batch on the device.
struct Batch : BySide<Packed> {
  Tensor labels;
  CachePlan cache;

  // The remaining fields are for encoder-only models.
  Lookup segments;
  /// int32: the rows of the masked tokens, and the row of each sample's first token.
  Tensor masked_rows, first_rows;
  /// Each sample's int32 class or fp32 score. It is absent if the samples have no such labels.
  Tensor sequence_labels;
  /// Each sample's rows and dropout key, on the host.
  std::vector<Range> spans;
  std::vector<std::uint64_t> keys;
};

/// Packs the sources, and the targets if the samples have any. The dropout keys get `filler` extra
/// rows, to cover the padding that sequence parallelism adds. With several `copies`, all the
/// samples are packed again with other dropout keys, but their labels only once.
Batch pack_batch(const Device& device, const ModelConfig& model, std::span<const Sample> samples,
                 Index filler = 0, Index copies = 1);

/// Packs sequences that all start at position `first_position`. `keys` gives each one's dropout
/// key.
Packed pack_sequences(const Device& device, const std::vector<const Tokens*>& sequences,
                      const std::vector<std::uint64_t>& keys, Index first_position = 0,
                      Index filler = 0);

/// Describes sequences that serve only as attention's keys, and so need nothing but their spans.
Sequences key_sequences(const Device& device, const std::vector<Range>& spans);

}  // namespace proa::model
