#pragma once

#include <memory>

#include "data/task.hpp"
#include "train/resume.hpp"
#include "train/run_tokenizers.hpp"

namespace proa {

/// Everything that a run reads before step 1. Gathering it writes nothing, so bad input leaves no
/// trace.
struct RunInputs {
  RunDeck deck;
  RunDirectory directory;
  ResumePoint start;
  /// The checkpoint to go on from; null for a new run.
  std::unique_ptr<Checkpoint> checkpoint;
  Tokenizers tokenizers;
  Task task;
  EmbeddingRows embedding_rows;
  Index total_steps = 0;
  Index validation_interval = 0;
  /// Newer checkpoints that turned out damaged.
  std::vector<Rejected> rejected;

  /// Whether the run has taken all its steps, or has stopped early.
  bool is_finished(const RunRecord& record) const;
};

/// Throws if the deck lacks what only training needs, such as data and a length.
void require_trainable(const Config& config);

Index total_steps(const Config& config, const Task& task);

/// Collective.
RunInputs gather_inputs(RunDeck deck, const RunDirectory& directory, const ResumePoint& start,
                        const Communicator& world);

}  // namespace proa
