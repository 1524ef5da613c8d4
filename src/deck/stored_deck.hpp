#pragma once

#include "checkpoint/checkpoint.hpp"
#include "deck/deck.hpp"

namespace proa::deck {

/// The deck that a checkpoint holds, with overrides.
Deck stored_deck(const checkpoint::Checkpoint& checkpoint,
                 const std::vector<std::string>& overrides, Index ranks);

}  // namespace proa::deck
