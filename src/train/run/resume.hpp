// Chooses the checkpoint from which a launch resumes, and reports the settings that have changed.
#pragma once

#include <string>
#include <vector>

#include "checkpoint/checkpoint.hpp"
#include "checkpoint/run_directory.hpp"
#include "deck/deck.hpp"

namespace proa::train {

/// A checkpoint that this launch could not use, and why.
struct Rejected {
  std::string path, reason;
};

struct ResumePoint {
  /// Empty for a new run.
  std::string path;
  /// Whether model.resume_from_checkpoint chose it.
  bool rolls_back = false;
  /// The value of that key in the newest checkpoint. Only rank 0 knows it.
  std::string last_asked;
};

/// Sets `point` to the newest checkpoint that is not in `rejected`, unless the deck names another.
/// It changes no files. If it throws `DamagedFile`, `point.path` is the damaged file.
void choose_resume_point(const deck::Config& config, const checkpoint::RunDirectory& directory,
                         const std::vector<Rejected>& rejected, ResumePoint& point);

/// Lists the settings, and the number of ranks, that differ from the last launch's.
void note_changes(const checkpoint::Checkpoint& checkpoint, const deck::Config& config,
                  const checkpoint::RunDirectory& directory, Index ranks);

}  // namespace proa::train
