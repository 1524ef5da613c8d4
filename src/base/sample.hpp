#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace proa {

using Token = std::int32_t;
using Tokens = std::vector<Token>;

/// One training example, as the data loaders make it and the model takes it.
struct Sample {
  static constexpr Token uncounted = -1;

  Tokens source;
  Tokens decoder_input;
  /// The target at each decoder position, or `uncounted`.
  Tokens labels;
  /// Decides the sample's dropout masks. It follows from the seed and the place in the stream.
  std::uint64_t key = 0;

  // With no decoder, the labels are those of some places in the source.
  std::vector<std::int32_t> masked_places;
  /// Where the source's second text starts; 0 if it has one.
  std::int64_t second_segment = 0;
  /// The class or the score of the sample as a whole.
  std::optional<float> answer;
};

}  // namespace proa
