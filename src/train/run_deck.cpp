#include "train/run_deck.hpp"

#include "base/errors.hpp"
#include "deck/compose.hpp"
#include "store/checkpoint.hpp"
#include "store/run_directory.hpp"

namespace proa {
namespace {

std::optional<Config> settings_of_begun_run(const RunConfig& run) {
  const RunDirectory directory(RunDirectory::locate(run));
  for (const Index step : directory.saved_steps()) {
    try {
      return stored_deck(Checkpoint(directory.checkpoint(step)), {}, 0).config;
    } catch (const DamagedFile&) {
      continue;  // the run reports it, if it matters
    }
  }
  return std::nullopt;
}

}  // namespace

RunDeck read_run_deck(const std::string& path, const std::vector<std::string>& overrides,
                      Index ranks, Reading reading) {
  std::shared_ptr<const PretrainedModel> pretrained;
  const auto open = [&](const Config& asking) {
    if (reading == Reading::to_continue)
      if (const auto begun = settings_of_begun_run(asking.run)) return *begun;
    try {
      pretrained = std::make_shared<PretrainedModel>(
          open_pretrained({asking.pretrained, asking.tokenizer()}));
    } catch (const InputError& error) {
      throw InputError("the pretrained model: {}", error.what());
    }
    return pretrained->config;
  };
  Deck deck = read_deck(compose_file(path), overrides, ranks, open);
  return {std::move(deck), pretrained};
}

}  // namespace proa
