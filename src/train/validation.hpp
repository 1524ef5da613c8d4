#pragma once

#include "data/task.hpp"
#include "decode/scores.hpp"
#include "model/stage.hpp"
#include "store/metrics.hpp"
#include "train/executor.hpp"

namespace proa {

/// What a model makes of the held-out samples under one label.
struct SetResult {
  std::string label;
  Index samples = 0;
  ByKind summed_loss, targets;
  /// What a decoder wrote.
  Lines outputs;
  /// Of fine-tuning only: each example's class or score, and the metrics by name.
  std::vector<double> predictions;
  std::vector<std::pair<std::string, double>> scores;

  double loss() const { return mean_loss(summed_loss, targets); }
};

/// Collective. Between batches all ranks ask `should_stop` together. If it says so, there is no
/// result. But for a blend, the results are those of `sets`, in order.
std::optional<std::vector<SetResult>> evaluate(const Stage& stage, const Config& config,
                                               const Tokenizers& tokenizers,
                                               const std::vector<HeldOut>& sets,
                                               const std::function<bool()>& should_stop);

/// That of a blend is over all its tokens; otherwise it is the mean of the sets.
double overall_loss(const Config& config, const std::vector<SetResult>& results);

/// The loss and the task's scores, for each set and in all. BLEU is against the reference file's
/// own text.
MetricEntry validation_entry(const Config& config, const std::vector<HeldOut>& sets,
                             const std::vector<SetResult>& results, Index step);

/// Adds the samples and epochs that each corpus of a blend has given.
void add_corpus_progress(const Task& task, const SampleStream& stream, MetricEntry& entry);

/// Whether early stopping ends a run with this history.
bool has_stopped_improving(const EarlyStopping& rule, const MetricHistory& history);

}  // namespace proa
