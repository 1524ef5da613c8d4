#pragma once

#include <algorithm>
#include <functional>
#include <span>

#include "model/stage.hpp"

namespace proa::pipeline {

struct PassOptions {
  /// The most samples in a micro-batch.
  Index micro_batch = 1;
  /// Training has dropout and label smoothing, and adds to the gradients.
  bool training = false;
  float loss_weight = 1;
  /// As in `Pass`. It is also shown "token_loss".
  std::function<void(std::string_view, const Tensor&)> observer;
  float answer_weight = 1;
  float layer_drop = 0;
  /// Is told, on the first stage, when a block has its last gradients. The others finish early
  /// anyway.
  model::Stage::Progress finished_block;
};

/// Sums or counts, of labelled tokens and of samples that have an answer.
struct ByKind {
  double tokens = 0, answers = 0;

  void operator+=(const ByKind& other) {
    tokens += other.tokens;
    answers += other.answers;
  }
};

/// The mean over tokens plus that over answers.
inline double mean_loss(const ByKind& sums, const ByKind& counts) {
  return sums.tokens / std::max(counts.tokens, 1.0) + sums.answers / std::max(counts.answers, 1.0);
}

/// Still on the device, so that the host can queue more work before it waits for them.
struct Losses {
  /// By micro-batch.
  std::vector<Tensor> of_tokens, of_answers, answer_scores;

  /// This rank's.
  ByKind sum(const Device& device) const;
};

/// Takes a replica's samples through the pipeline. One of its ranks gets their tokens' losses.
Losses run_passes(const model::Stage& stage, std::span<const Sample> samples,
                  const PassOptions& options);

/// Collective: the log probability of each sample's labels. All ranks have all the samples.
std::vector<double> log_probabilities(const model::Stage& stage, std::span<const Sample> samples,
                                      Index micro_batch);

struct TokenCounts {
  /// What counts toward the loss.
  ByKind targets;
  /// Source and decoder tokens. None is padding.
  double all = 0;
};

/// Over the samples of all replicas.
TokenCounts count_tokens(const parallel::Grid& grid, std::span<const Sample> samples);

/// This replica's samples of a global batch.
inline Range replica_share(const parallel::Grid& grid, Index batch) {
  return even_share(batch, grid.data.size(), grid.data.rank());
}

}  // namespace proa::pipeline
