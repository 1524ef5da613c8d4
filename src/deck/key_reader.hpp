#pragma once

#include <deque>

#include "deck/deck.hpp"
#include "deck/schema.hpp"

namespace proa {

/// Reads a composed tree into the fields that `keys` are bound to. Every key of the tree is
/// honoured, or listed in `deck` as without effect or unsupported, or refused by name.
void read_keys(const Node& tree, const std::deque<Key>& keys, Deck& deck);

}  // namespace proa
