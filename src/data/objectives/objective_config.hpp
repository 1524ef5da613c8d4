// The settings of the pre-training objectives.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>

#include "kernels/runtime/tensor.hpp"

namespace proa::data {

struct SpanConfig {
  /// The fraction of tokens to mask.
  double rate = 0.15;
  Index longest_span = 10;
  std::optional<double> mean_span;
  bool geometric = true;
  bool favor_long = false;
  bool whole_words = false;
};

/// The settings that UL2 needs in addition to `SpanConfig`.
struct ExtremeConfig {
  double rate = 0.5;
  Index least_span = 32;
  double mean_span = 64;
  Index longest_span = 128;
  double pivot = 0.25;
  bool geometric_regular = true;
};

struct DenoisingConfig {
  double masking = 0, deletion = 0, infilling = 0, permutation = 0, rotation = 0;
  double mean_span = 3;
};

enum class ObjectiveName { t5, prefix_lm, ul2, bart, denoising, bert };

struct ObjectiveConfig {
  ObjectiveName objective = ObjectiveName::t5;
  Index source_length = 0;
  Index target_length = 128;
  SpanConfig spans;
  double short_share = 0;
  double deleted_share = 0;
  Index most_masked = 80;
  ExtremeConfig extreme;
  DenoisingConfig denoising;

  /// BERT: how many tokens of a sample are predicted.
  Index masked_count(Index length) const {
    const Index wanted = std::llround(spans.rate * static_cast<double>(length));
    return std::clamp<Index>(wanted, 1, most_masked);
  }
  /// Whether the target is the whole text, and the source has masks rather than sentinels.
  bool rebuilds_text() const {
    return objective == ObjectiveName::bart || objective == ObjectiveName::denoising;
  }
};

}  // namespace proa::data
