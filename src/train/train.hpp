#pragma once

#include "deck/deck.hpp"
#include "parallel/communicator.hpp"

namespace proa {

/// One launch: starts the deck's run, or continues it from its newest good checkpoint. Returns the
/// exit status.
int train(const Deck& deck, const Communicator& world, bool profiled);

}  // namespace proa
