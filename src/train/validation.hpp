#pragma once

#include "data/task.hpp"
#include "decode/scores.hpp"
#include "model/stage.hpp"
#include "store/metrics.hpp"

namespace proa {

/// What a model makes of the held-out samples under one label.
struct SetResult {
  std::string label;
  Index samples = 0;
  double summed_loss = 0, targets = 0;
  /// Of translation only.
  Lines outputs;

  double loss() const { return summed_loss / targets; }
};

/// Collective. Between batches all ranks ask `should_stop` together. If it says so, there is no
/// result. For translation the results are those of `sets`, in order.
std::optional<std::vector<SetResult>> evaluate(const Stage& stage, const Config& config,
                                               const Tokenizers& tokenizers,
                                               const std::vector<HeldOut>& sets,
                                               const std::function<bool()>& should_stop);

/// Translation's is the mean of its sets; that of a blend is over all its tokens.
double overall_loss(const Config& config, const std::vector<SetResult>& results);

/// The loss and, for translation, the BLEU against the reference file's own text: for each set and
/// in all.
MetricEntry validation_entry(const Config& config, const std::vector<HeldOut>& sets,
                             const std::vector<SetResult>& results, Index step);

/// Adds the samples and epochs that each corpus of a blend has given.
void add_corpus_progress(const Task& task, const SampleStream& stream, MetricEntry& entry);

/// Whether early stopping ends a run with this history.
bool has_stopped_improving(const EarlyStopping& rule, const MetricHistory& history);

}  // namespace proa
