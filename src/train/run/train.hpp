#pragma once

#include "parallel/communicator.hpp"
#include "train/diagnostics/profile_report.hpp"
#include "train/run/run_deck.hpp"

namespace proa::train {

/// One launch: starts the deck's run, or continues it from its newest good checkpoint. Returns the
/// exit status.
int train(RunDeck deck, const parallel::Communicator& world, const Diagnostics& asked);

}  // namespace proa::train
