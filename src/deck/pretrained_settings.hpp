#pragma once

#include "deck/config.hpp"
#include "deck/syntax/node.hpp"

namespace proa::deck {

/// Writes a pretrained model's settings into `tree`. Returns each of the deck's own that had to
/// give way, as "name, from 12 to 6".
std::vector<std::string> inherit_settings(Config pretrained, Node& tree);

}  // namespace proa::deck
