#pragma once

#include <deque>

#include "deck/deck.hpp"
#include "deck/keys/schema.hpp"

namespace proa::deck {

/// Copies the settings of DeepSpeed's JSON `file` into `tree`, and throws where the two disagree.
/// Returns the names of the settings that have no effect here.
std::vector<std::string> merge_deepspeed(const Node& file, const std::deque<Key>& keys, Node& tree);

}  // namespace proa::deck
