#include "cli/deck_arguments.hpp"

#include <filesystem>

#include "base/errors.hpp"
#include "deck/compose.hpp"

namespace proa {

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

Deck DeckArguments::read(const Communicator& world) const {
  Deck deck;
  world.agree([&] { deck = read_deck(compose_file(path), overrides, world.size()); });
  return deck;
}

std::vector<Option> with_deck_options(std::vector<Option> options) {
  options.push_back({"config-path", "DIR", "the deck's folder; also -cp"});
  options.push_back({"config-name", "NAME", "the deck, with or without .yaml; also -cn"});
  return options;
}

}  // namespace proa
