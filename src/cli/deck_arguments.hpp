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

/// Spells the user's text in an override, so that it is neither parsed nor interpolated.
std::string as_override_text(const std::string& text);

std::vector<Option> with_deck_options(std::vector<Option> options);

}  // namespace proa::cli
