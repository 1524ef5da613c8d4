// Where a run is stored, and which of its checkpoints are kept.
#pragma once

#include <string>

#include "kernels/runtime/tensor.hpp"

namespace proa::checkpoint {

/// The validation metric to watch, and the direction in which it improves.
struct Monitor {
  std::string series = "val_loss";
  bool higher_is_better = false;

  /// Flips the sign if necessary, so that lower is always better.
  double badness(double value) const { return higher_is_better ? -value : value; }
};

struct EarlyStopping {
  bool on = false;
  Monitor monitor;
  Index patience = 10;
  double least_gain = 0.001;
};

struct RunConfig {
  /// Set only in the deck.yaml that a launch writes.
  Index launched_ranks = 0;
  std::string name = "proa";
  std::string folder_name;
  std::string explicit_folder;
  std::string parent_folder = "nemo_experiments";
  std::string data_cache_folder;
  bool resume = true;
  bool may_start_afresh = true;
  bool write_checkpoints = true;
  bool saves_in_background = true;
  Monitor monitor;
  EarlyStopping early_stopping;
  Index best_kept = 10;
  Index last_kept = 3;
  Index save_interval = 0, snapshot_interval = 0;
  std::string save_time = "00:00:30:00";
  std::string resume_from;

  /// Whether running the same command again resumes where this launch stops.
  bool can_continue() const { return write_checkpoints && resume; }
};

}  // namespace proa::checkpoint
