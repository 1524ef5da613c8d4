// Conversions between deck values and the types of `Config`'s fields.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "deck/config.hpp"
#include "deck/syntax/node.hpp"

namespace proa::deck {

/// Thrown when a value is invalid for its key. The deck's reader adds the key and its location.
struct Expected {
  std::string what;
};

void read_value(const Node& node, bool& value);
void read_value(const Node& node, Index& value);
void read_value(const Node& node, double& value);
void read_value(const Node& node, std::string& value);
void read_value(const Node& node, Amount& value);
void read_value(const Node& node, std::vector<WeightedPrefix>& value);
void read_value(const Node& node, Blends& value);

template <class Item>
void read_value(const Node& node, std::optional<Item>& value) {
  read_value(node, value.emplace());
}

/// A lone value is a list of one.
template <class Item>
void read_value(const Node& node, std::vector<Item>& value) {
  value.clear();
  if (!node.is(Node::Kind::list)) return read_value(node, value.emplace_back());
  for (const Node& item : node.items) read_value(item, value.emplace_back());
}

inline Node to_node(bool value) { return Node::of(value); }
inline Node to_node(Index value) { return Node::of(value); }
inline Node to_node(double value) { return Node::of(value); }
inline Node to_node(const std::string& value) { return value.empty() ? Node() : Node::of(value); }
Node to_node(const Amount& value);
Node to_node(const std::vector<WeightedPrefix>& value);
Node to_node(const Blends& value);

/// An empty text stays text here, since a list may not hold null.
Node to_node(const std::vector<std::string>& value);

template <class Item>
Node to_node(const std::optional<Item>& value) {
  return value ? to_node(*value) : Node();
}

template <class Item>
Node to_node(const std::vector<Item>& value) {
  Node list = Node::list();
  for (const Item& item : value) list.items.push_back(to_node(item));
  return value.empty() ? Node() : list;
}

}  // namespace proa::deck
