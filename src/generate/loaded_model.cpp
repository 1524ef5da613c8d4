#include "generate/loaded_model.hpp"

#include "base/console.hpp"
#include "checkpoint/run_directory.hpp"
#include "deck/position_limits.hpp"
#include "deck/stored_deck.hpp"
#include "model/fast_paths.hpp"

namespace proa::generate {
namespace {

std::unique_ptr<checkpoint::Checkpoint> open_together(const std::string& path,
                                                      const parallel::Communicator& world) {
  // One rank follows the link, which a run in progress may move.
  std::string file;
  world.on_first_rank([&] { file = checkpoint::find_checkpoint(path); });
  world.broadcast(file);
  std::unique_ptr<checkpoint::Checkpoint> checkpoint;
  world.agree([&] { checkpoint = std::make_unique<checkpoint::Checkpoint>(file); });
  return checkpoint;
}

deck::Config config_of(const checkpoint::Checkpoint& checkpoint,
                       const std::vector<std::string>& overrides, Index ranks) {
  const deck::Deck deck = deck::stored_deck(checkpoint, overrides, ranks);
  deck::require_positions_for_training(deck.config);
  return deck.config;
}

}  // namespace

LoadedModel::LoadedModel(const std::string& path, const std::vector<std::string>& overrides,
                         const parallel::Communicator& world, const StageFactory& make_stage)
    : checkpoint_(open_together(path, world)),
      config_(config_of(*checkpoint_, overrides, world.size())),
      tokenizers_(checkpoint::stored_tokenizers(*checkpoint_)),
      context_(world, config_.compute),
      stage_(make_stage(config_, checkpoint_->record().embedding_rows,
                        context_.grid(config_.layout))) {
  note("Using {}, of step {}.", checkpoint_->path(), checkpoint_->record().step);
  model::check_fast_paths(config_.model, config_.compute, stage_.grid());
  checkpoint_->load(stage_.grid(), checkpoint::in_group("model", stage_.parameters().weights()));
  stage_.weights().refresh_from_masters();
}

}  // namespace proa::generate
