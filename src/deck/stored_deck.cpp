#include "deck/stored_deck.hpp"

namespace proa::deck {

Deck stored_deck(const checkpoint::Checkpoint& checkpoint,
                 const std::vector<std::string>& overrides, Index ranks) {
  return read_deck(parse_deck(checkpoint.record().deck, checkpoint.path() + "/deck"), overrides,
                   ranks);
}

}  // namespace proa::deck
