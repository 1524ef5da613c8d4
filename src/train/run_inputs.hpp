#pragma once

#include <memory>

#include "data/task.hpp"
#include "train/resume.hpp"

namespace proa {

/// Everything that a run reads before step 1. Gathering it writes nothing, so bad input leaves no
/// trace.
struct RunInputs {
  Deck deck;
  RunDirectory directory;
  ResumePoint start;
  /// The checkpoint to go on from; null for a new run.
  std::unique_ptr<Checkpoint> checkpoint;
  Tokenizer tokenizer;
  Task task;
  Index embedding_rows = 0;
  Index total_steps = 0;
  Index validation_interval = 0;
  /// Newer checkpoints that turned out damaged.
  std::vector<Rejected> rejected;
};

/// Throws if the deck lacks what only training needs, such as data and a length.
void require_trainable(const Config& config);

Index total_steps(const Config& config, const Task& task);

/// Collective.
RunInputs gather_inputs(Deck deck, const RunDirectory& directory, const ResumePoint& start,
                        const Communicator& world);

Tokenizer stored_tokenizer(const Checkpoint& checkpoint);

/// The tokenizer that the deck names, with the task's special tokens.
Tokenizer named_tokenizer(const Config& config);

}  // namespace proa
