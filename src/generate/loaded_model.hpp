#pragma once

#include "checkpoint/checkpoint.hpp"
#include "deck/config.hpp"
#include "model/stage.hpp"

namespace proa::generate {

/// A trained model that has been opened, but whose weights have not been read.
struct ModelSource {
  /// Names it for the user.
  std::string description;
  Index step = 0;
  deck::Config config;
  tokenizer::Tokenizers tokenizers;
  model::EmbeddingRows rows;
  /// Collective.
  std::function<void(model::Stage&)> load_weights;
};

/// Collective. `path` is a checkpoint or a run directory, and `overrides` apply to its deck.
ModelSource open_checkpoint_source(const std::string& path,
                                   const std::vector<std::string>& overrides,
                                   const parallel::Communicator& world);

/// A model on this job's ranks, for inference. It holds no gradients.
class LoadedModel {
 public:
  /// Builds this rank's stage of a model, and so decides where the pipeline is cut.
  using StageFactory =
      std::function<model::Stage(const deck::Config&, model::EmbeddingRows, const parallel::Grid&)>;

  /// Collective.
  LoadedModel(ModelSource source, const parallel::Communicator& world,
              const StageFactory& make_stage);

  Index step() const { return source_.step; }
  const deck::Config& config() const { return source_.config; }
  const tokenizer::Tokenizers& tokenizers() const { return source_.tokenizers; }
  const model::Stage& stage() const { return stage_; }

 private:
  ModelSource source_;
  parallel::ComputeContext context_;
  model::Stage stage_;
};

}  // namespace proa::generate
