#pragma once

#include <string>
#include <vector>

#include "checkpoint/run_config.hpp"
#include "checkpoint/run_record.hpp"

namespace proa::checkpoint {

/// The files of a run. Only one rank may call the methods that change them.
class RunDirectory {
 public:
  explicit RunDirectory(std::string path) : path_(std::move(path)) {}
  /// The directory that the deck asks for. A run that does not resume gets a dated subfolder,
  /// unless the deck gives an explicit directory.
  static std::string locate(const RunConfig& run);

  const std::string& path() const { return path_; }
  std::string file(const std::string& name) const;
  std::string checkpoint(Index step) const;
  std::string snapshot(Index step) const;
  /// False also if the folder does not exist.
  bool is_writable() const;
  /// The steps that have a checkpoint, in ascending order.
  std::vector<Index> saved_steps() const { return steps_in("checkpoints"); }
  /// Whether a file is one of this run's checkpoints.
  bool holds(const std::string& path) const;
  /// Whether last.h5 and metrics.h5 are up to date with the newest checkpoint, whose metrics are
  /// `history`.
  bool has_finished_save(const MetricHistory& history) const;

  /// Whether the folder has a deck.yaml that proa wrote, and not one of the user's own.
  bool has_been_launched() const;
  void write_deck(const std::string& text) const;

  /// These keep track of the values of model.resume_from_checkpoint that the run has already used.
  bool has_gone_back_to(const std::string& path) const;
  void remember_going_back_to(const std::string& path) const;

  /// Throws if the folder is not a run's, and writing one of `names` would replace a file in it.
  void require_no_clash_with(const std::vector<std::string>& names) const;
  void create(const std::string& subfolder) const;
  /// Removes the half-written files that killed jobs left behind.
  void remove_partial_files() const;
  /// Renames a damaged checkpoint, and returns its new name.
  std::string set_aside(const std::string& path) const;
  /// Moves the checkpoints and snapshots that do not lead up to `start` into a new folder, with
  /// copies of the logs. Returns that folder, or an empty string if nothing had to move.
  std::string roll_back(const std::string& start, Index step) const;

  /// Updates best.h5 and last.h5.
  void point_links(const RunConfig& run, const RunRecord& record) const;
  /// Removes all checkpoints but the last few, the best on the present validation data, and the one
  /// best on each earlier validation data.
  void remove_surplus(const RunConfig& run, const RunRecord& record) const;

 private:
  std::vector<Index> steps_in(const std::string& subfolder) const;
  std::vector<Index> best_saved(const RunConfig& run, const RunRecord& record,
                                std::uint64_t data_hash) const;

  std::string path_;
};

/// Returns a file's path unchanged. For a run directory, it returns the best checkpoint, or the
/// last if none is ranked.
std::string find_checkpoint(const std::string& path);

}  // namespace proa::checkpoint
