#pragma once

#include <string>
#include <vector>

#include "deck/syntax/node.hpp"

namespace proa::deck {

/// Far above any real deck, and low enough that an explosion of aliases is refused at once.
constexpr std::size_t most_deck_values = 200'000;
constexpr std::size_t deepest_deck_nesting = 64;

/// Parses one YAML or JSON mapping, with aliases copied and merge keys applied. `name` is the file.
Node parse_yaml(const std::vector<std::string>& lines, const std::string& name);

/// YAML that reads back as the same values, with no live interpolation.
std::string to_yaml(const Node& node);

}  // namespace proa::deck
