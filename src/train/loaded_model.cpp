#include "train/loaded_model.hpp"

#include "base/console.hpp"
#include "data/task.hpp"
#include "train/fast_paths.hpp"
#include "train/resume.hpp"

namespace proa {
namespace {

std::unique_ptr<Checkpoint> open_together(const std::string& path, const Communicator& world) {
  // One rank follows the link, which a run in progress may move.
  std::string file;
  world.on_first_rank([&] { file = find_checkpoint(path); });
  world.broadcast(file);
  std::unique_ptr<Checkpoint> checkpoint;
  world.agree([&] { checkpoint = std::make_unique<Checkpoint>(file); });
  return checkpoint;
}

Config config_of(const Checkpoint& checkpoint, const std::vector<std::string>& overrides,
                 Index ranks) {
  const Deck deck = stored_deck(checkpoint, overrides, ranks);
  require_positions_for_training(deck.config);
  return deck.config;
}

}  // namespace

LoadedModel::LoadedModel(const std::string& path, const std::vector<std::string>& overrides,
                         const Communicator& world)
    : checkpoint_(open_together(path, world)),
      config_(config_of(*checkpoint_, overrides, world.size())),
      tokenizers_(stored_tokenizers(*checkpoint_)),
      machine_(world, config_.compute),
      stage_(config_, checkpoint_->record().embedding_rows, machine_.grid(config_.layout)) {
  note("Using {}, of step {}.", checkpoint_->path(), checkpoint_->record().step);
  check_fast_paths(config_, stage_.grid());
  checkpoint_->load(stage_.grid(), in_group("model", stage_.parameters().weights()));
  stage_.parameters().refresh(machine_.device());
}

}  // namespace proa
