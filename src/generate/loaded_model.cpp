#include "generate/loaded_model.hpp"

#include "base/console.hpp"
#include "checkpoint/run_directory.hpp"
#include "deck/position_limits.hpp"
#include "deck/stored_deck.hpp"
#include "model/fast_paths.hpp"

namespace proa::generate {

ModelSource open_checkpoint_source(const std::string& path,
                                   const std::vector<std::string>& overrides,
                                   const parallel::Communicator& world) {
  // One rank follows the link, which a run in progress may move.
  std::string file;
  world.on_first_rank([&] { file = checkpoint::find_checkpoint(path); });
  world.broadcast(file);
  std::shared_ptr<const checkpoint::Checkpoint> opened;
  world.agree([&] { opened = std::make_shared<checkpoint::Checkpoint>(file); });
  const checkpoint::RunRecord& record = opened->record();
  return {.description = fmt::format("{}, of step {}", opened->path(), record.step),
          .step = record.step,
          .config = deck::stored_deck(*opened, overrides, world.size()).config,
          .tokenizers = checkpoint::stored_tokenizers(*opened),
          .rows = record.embedding_rows,
          .load_weights = [opened](model::Stage& stage) {
            opened->load(stage.grid(), checkpoint::in_group("model", stage.parameters().weights()));
            stage.weights().refresh_from_masters();
          }};
}

LoadedModel::LoadedModel(ModelSource source, const parallel::Communicator& world,
                         const StageFactory& make_stage)
    : source_(std::move(source)),
      context_(world, config().compute),
      stage_(make_stage(config(), source_.rows, context_.grid(config().layout))) {
  deck::require_positions_for_training(config());
  note("Using {}.", source_.description);
  model::check_fast_paths(config().model, config().compute, stage_.grid());
  source_.load_weights(stage_);
}

}  // namespace proa::generate
