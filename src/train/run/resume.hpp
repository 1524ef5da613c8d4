// Which checkpoint a launch goes on from, and what it may change.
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
  /// That key as the newest checkpoint has it. Known on rank 0.
  std::string last_asked;
};

/// Changes nothing. The newest checkpoint that is not in `rejected`, unless the deck asks for
/// another. It may throw `DamagedFile` for the file that it last left in `point`.
void choose_resume_point(const deck::Config& config, const checkpoint::RunDirectory& directory,
                         const std::vector<Rejected>& rejected, ResumePoint& point);

/// Lists the settings, and the number of ranks, that differ from the last launch's.
void note_changes(const checkpoint::Checkpoint& checkpoint, const deck::Config& config,
                  const checkpoint::RunDirectory& directory, Index ranks);

}  // namespace proa::train
