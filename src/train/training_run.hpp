#pragma once

#include "deck/deck.hpp"
#include "parallel/communicator.hpp"

namespace proa {

/// Trains, or continues the run in the deck's run directory. Returns the exit status.
int train(Deck deck, const Communicator& world, bool profiled);

}  // namespace proa
