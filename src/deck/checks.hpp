#pragma once

#include "deck/deck.hpp"

namespace proa::deck {

/// Refuses settings that are each valid but do not go together, or with `ranks` ranks (0 for any).
/// Adds to the deck's notes and to what it asks for in vain.
void check_config(Deck& deck, Index ranks);

/// A part of that.
void check_translation(const Config& config, std::vector<std::string>& notes);

}  // namespace proa::deck
