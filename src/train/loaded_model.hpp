#pragma once

#include "model/stage.hpp"
#include "train/run_tokenizers.hpp"

namespace proa {

/// A checkpoint's model on this job's ranks, for use rather than training.
class LoadedModel {
 public:
  /// Collective. `path` is a checkpoint or a run directory, and `overrides` apply to its deck.
  LoadedModel(const std::string& path, const std::vector<std::string>& overrides,
              const Communicator& world);

  const Checkpoint& checkpoint() const { return *checkpoint_; }
  const Config& config() const { return config_; }
  const Tokenizers& tokenizers() const { return tokenizers_; }
  const Stage& stage() const { return stage_; }

 private:
  std::unique_ptr<Checkpoint> checkpoint_;
  Config config_;
  Tokenizers tokenizers_;
  Machine machine_;
  Stage stage_;
};

}  // namespace proa
