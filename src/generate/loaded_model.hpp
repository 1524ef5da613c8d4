#pragma once

#include "checkpoint/checkpoint.hpp"
#include "deck/config.hpp"
#include "model/stage.hpp"

namespace proa::generate {

/// A model loaded from a checkpoint onto this job's ranks, for inference. It holds no gradients.
class LoadedModel {
 public:
  /// Builds this rank's stage of a model, and so decides where the pipeline is cut.
  using StageFactory =
      std::function<model::Stage(const deck::Config&, model::EmbeddingRows, const parallel::Grid&)>;

  /// Collective. `path` is a checkpoint or a run directory, and `overrides` apply to its deck.
  LoadedModel(const std::string& path, const std::vector<std::string>& overrides,
              const parallel::Communicator& world, const StageFactory& make_stage);

  const checkpoint::Checkpoint& checkpoint() const { return *checkpoint_; }
  const deck::Config& config() const { return config_; }
  const tokenizer::Tokenizers& tokenizers() const { return tokenizers_; }
  const model::Stage& stage() const { return stage_; }

 private:
  std::unique_ptr<checkpoint::Checkpoint> checkpoint_;
  deck::Config config_;
  tokenizer::Tokenizers tokenizers_;
  parallel::ComputeContext context_;
  model::Stage stage_;
};

}  // namespace proa::generate
