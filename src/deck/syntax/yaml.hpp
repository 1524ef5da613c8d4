#pragma once

#include <string>
#include <vector>

#include "deck/syntax/node.hpp"

namespace proa::deck {

/// These limits are far above any real deck, but stop an exponential expansion of aliases at once.
constexpr std::size_t most_deck_values = 200'000;
constexpr std::size_t deepest_deck_nesting = 64;

/// Parses one YAML or JSON mapping, with aliases copied and merge keys applied. `name` is the file.
Node parse_yaml(const std::vector<std::string>& lines, const std::string& name);

/// Writes YAML that reads back as the same values. Any ${ in text is escaped.
std::string to_yaml(const Node& node);

}  // namespace proa::deck
