#pragma once

#include "deck/config.hpp"
#include "deck/syntax/node.hpp"

namespace proa::deck {

/// Writes a pretrained model's settings into `tree`. Returns the deck's own settings that were
/// overridden, each as "name, from 12 to 6".
std::vector<std::string> inherit_settings(Config pretrained, bool writes_labels, Node& tree);

}  // namespace proa::deck
