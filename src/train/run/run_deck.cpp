#include "train/run/run_deck.hpp"

#include "base/errors.hpp"
#include "checkpoint/checkpoint.hpp"
#include "checkpoint/run_directory.hpp"
#include "deck/stored_deck.hpp"
#include "deck/syntax/compose.hpp"
#include "tasks/finetune/label_table.hpp"

namespace proa::train {
namespace {

std::optional<deck::Config> settings_of_begun_run(const checkpoint::RunConfig& run) {
  const checkpoint::RunDirectory directory(checkpoint::RunDirectory::locate(run));
  for (const Index step : directory.saved_steps()) {
    try {
      return deck::stored_deck(checkpoint::Checkpoint(directory.checkpoint(step)), {}, 0).config;
    } catch (const DamagedFile&) {
      continue;  // resuming reports the damage, if it matters
    }
  }
  return std::nullopt;
}

/// Drops a classifier that was trained for another task, even if its shape would fit.
void drop_foreign_classifier(const deck::Config& run, convert::PretrainedModel& model) {
  const std::optional<deck::GlueTask> before = model.config.fine_tuning.train.label_task();
  const std::optional<deck::GlueTask> now = run.fine_tuning.train.label_task();
  if (before && now && (before->title != now->title || before->labels != now->labels))
    std::erase_if(model.weights,
                  [](const auto& entry) { return entry.first.starts_with("head/classifier/"); });
}

}  // namespace

RunDeck read_run_deck(const std::string& path, const std::vector<std::string>& overrides,
                      Index ranks, Reading reading) {
  const deck::Node file = deck::compose_file(path);
  std::shared_ptr<convert::PretrainedModel> pretrained;
  const auto open = [&](const deck::Config& asking) {
    if (reading == Reading::to_continue)
      if (const auto begun = settings_of_begun_run(asking.run)) return *begun;
    try {
      convert::PretrainedRequest request{asking.pretrained, asking.tokenizer()};
      if (asking.given.heads) request.heads = asking.model.encoder.heads;
      pretrained = std::make_shared<convert::PretrainedModel>(convert::open_pretrained(request));
    } catch (const InputError& error) {
      throw InputError("the pretrained model: {}", error.what());
    }
    return pretrained->config;
  };
  deck::Deck deck = deck::read_deck(file, overrides, ranks, open);
  tasks::find_labels(deck.config);
  if (pretrained) drop_foreign_classifier(deck.config, *pretrained);
  return {std::move(deck), pretrained};
}

}  // namespace proa::train
