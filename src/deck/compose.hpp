#pragma once

#include <string>

#include "deck/node.hpp"

namespace proa {

/// Reads a deck, and merges in the files of its Hydra `defaults` list. The .yaml may be left off.
Node compose_file(const std::string& path);

}  // namespace proa
