// Validation and test sets, and what a model makes of them.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "data/sample_stream.hpp"
#include "deck/config.hpp"
#include "pipeline/executor.hpp"
#include "scores/scores.hpp"

namespace proa::tasks {

class ExampleSet;

/// A corpus's part of validation or of a test, which copies the stream and takes `size` samples
/// from it. So they never change.
struct HeldOut {
  data::SampleStream stream;
  Index size = 0;
  /// Its name in metrics; empty for translation's only set.
  std::string label;
  /// What a decoder is given to answer.
  std::vector<std::string> sources;
  /// Of fine-tuning only.
  std::shared_ptr<const ExampleSet> examples;
  /// Of translation only: the targets' own text, their lines in its files, and their language.
  std::vector<std::string> references;
  std::vector<Index> lines;
  std::string language;
};

enum class Use { validation, test };

/// Shares the deck's limit on batches among corpora by weight. Each gets a sample, and none
/// repeats.
std::vector<HeldOut> hold_out(const deck::Config& config, Use use,
                              const std::vector<data::WeightedCorpus>& blend,
                              data::SampleStream::Order order);

/// Each path's name in metrics: as much of its end as tells it from the others.
std::map<std::string, std::string> label_paths(const std::vector<std::string>& paths);

/// What a model makes of the held-out samples under one label.
struct SetResult {
  std::string label;
  Index samples = 0;
  pipeline::ByKind summed_loss, targets;
  /// What a decoder wrote.
  scores::Lines outputs;
  /// Of fine-tuning only: each example's class or score, and the metrics by name.
  std::vector<double> predictions;
  std::vector<std::pair<std::string, double>> scores;

  double loss() const { return pipeline::mean_loss(summed_loss, targets); }
};

}  // namespace proa::tasks
