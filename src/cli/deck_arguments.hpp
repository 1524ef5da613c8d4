// For the commands that take DECK [key=value ...], or Hydra's --config-path and --config-name.
#pragma once

#include <string>
#include <vector>

#include "cli/command.hpp"
#include "train/run/run_deck.hpp"

namespace proa::cli {

struct DeckArguments {
  explicit DeckArguments(const Arguments& arguments);

  /// Collective.
  train::RunDeck read(const parallel::Communicator& world, train::Reading reading) const;

  std::string path;
  std::vector<std::string> overrides;
};

std::vector<Option> with_deck_options(std::vector<Option> options);

}  // namespace proa::cli
