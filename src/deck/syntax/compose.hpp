#pragma once

#include <string>

#include "deck/syntax/node.hpp"

namespace proa::deck {

/// Reads a deck, and merges in the files of its Hydra `defaults` list. The .yaml may be left off.
Node compose_file(const std::string& path);

}  // namespace proa::deck
