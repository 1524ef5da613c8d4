#pragma once

#include "parallel/communicator.hpp"
#include "train/profile_report.hpp"
#include "train/run_deck.hpp"

namespace proa {

/// One launch: starts the deck's run, or continues it from its newest good checkpoint. Returns the
/// exit status.
int train(RunDeck deck, const Communicator& world, const Diagnostics& asked);

}  // namespace proa
