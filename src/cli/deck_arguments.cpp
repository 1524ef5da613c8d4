#include "cli/deck_arguments.hpp"

#include <filesystem>

#include "base/errors.hpp"
#include "base/words.hpp"

namespace proa::cli {

DeckArguments::DeckArguments(const Arguments& arguments) {
  const bool named = arguments.has("config-name");
  const std::string name =
      named ? arguments.text("config-name") : arguments.subject("a deck, or pass --config-name");
  path = std::filesystem::path(arguments.text("config-path", "")) / name;
  overrides = named ? arguments.positional : arguments.overrides();
  std::error_code unreadable;
  if (!named && name.find('=') != std::string::npos && !std::filesystem::exists(path, unreadable))
    throw InputError("name a deck before the override {}, or pass --config-name", name);
}

train::RunDeck DeckArguments::read(const parallel::Communicator& world,
                                   train::Reading reading) const {
  train::RunDeck deck;
  const auto read_as = [&](train::Reading how) {
    deck = train::read_run_deck(path, overrides, world.size(), how);
  };
  // Only rank 0 may look for a run directory that does not exist yet, since other hosts would
  // remember over NFS that it was missing.
  world.on_first_rank([&] { read_as(reading); });
  const bool starts_from_pretrained = world.max(deck.pretrained ? 1 : 0) > 0;
  world.agree([&] {
    if (world.rank() != 0) read_as(starts_from_pretrained ? train::Reading::afresh : reading);
  });
  return deck;
}

std::string as_override_text(const std::string& text) {
  return "'" + replaced(replaced(text, "'", "\\'"), "${", "\\${") + "'";
}

std::vector<Option> with_deck_options(std::vector<Option> options) {
  options.push_back({"config-path", "DIR", "the deck's folder; also -cp"});
  options.push_back({"config-name", "NAME", "the deck, with or without .yaml; also -cn"});
  return options;
}

}  // namespace proa::cli
