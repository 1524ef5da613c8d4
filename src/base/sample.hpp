#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace proa {

using Token = std::int32_t;
using Tokens = std::vector<Token>;

/// One training example, as the data loaders make it and the model takes it.
struct Sample {
  /// The label of a position that the loss ignores, like PyTorch's ignore_index.
  static constexpr Token uncounted = -1;

  Tokens source;
  Tokens decoder_input;
  /// The target at each decoder position, or `uncounted`.
  Tokens labels;
  /// The random key of the sample's dropout masks. It is derived from the seed and the sample's
  /// position in the data stream.
  std::uint64_t key = 0;

  // The remaining fields are for encoder-only models. There, `labels` has one entry for each of
  // these masked positions in the source.
  std::vector<std::int32_t> masked_places;
  /// The position at which the source's second segment starts, or 0 if there is only one segment.
  std::int64_t second_segment = 0;
  /// The label of the sample as a whole: a class, or a score for regression.
  std::optional<float> sequence_label;
};

}  // namespace proa
