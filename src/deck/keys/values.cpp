#include "deck/keys/values.hpp"

#include <cmath>

#include "base/words.hpp"
#include "deck/syntax/scalars.hpp"

namespace proa::deck {
namespace {

using Kind = Node::Kind;

}  // namespace

void read_value(const Node& node, bool& value) {
  const std::string word = node.is(Kind::text) ? lower_case(node.text) : "";
  if (!node.is(Kind::boolean) && word != "true" && word != "false") throw Expected{"true or false"};
  value = node.integer != 0 || word == "true";
}

// Text that spells a number counts as one, since that is what ${oc.env:...} gives.
void read_value(const Node& node, double& value) {
  const auto number = node.is(Kind::text) ? to_number(trimmed(node.text)) : std::nullopt;
  if (!number && !(node.is_number() && std::isfinite(node.number()))) throw Expected{"a number"};
  value = number ? *number : node.number();
}

void read_value(const Node& node, Index& value) {
  value = node.integer;
  if (node.is(Kind::integer)) return;
  const auto number = node.is(Kind::real) ? node.real : to_number(trimmed(node.text));
  if (!number || *number != std::floor(*number) || std::abs(*number) > 9e18)
    throw Expected{"a whole number"};
  value = static_cast<Index>(*number);
}

void read_value(const Node& node, std::string& value) {
  if (node.is_container() || node.is(Kind::null)) throw Expected{"text"};
  value = node.text;
}

void read_value(const Node& node, Amount& value) {
  read_value(node, value.value);
  value.fraction =
      (node.is(Kind::text) ? override_scalar(node.text) : node).is(Kind::real) && value.value <= 1;
  if (!value.fraction && value.value != std::floor(value.value))
    throw Expected{"a whole number, or a fraction of at most 1.0"};
}

void read_value(const Node& node, std::vector<WeightedPrefix>& value) {
  const auto expected = [] {
    return Expected{
        "[PREFIX] or [WEIGHT, PREFIX, WEIGHT, PREFIX, ...] with no negative weight, "
        "and one above zero"};
  };
  if (node.is(Kind::map)) throw expected();
  std::vector<std::string> items;
  read_value(node, items);
  if (items.size() == 1) items.insert(items.begin(), "1");
  value.clear();
  double total = 0;
  for (std::size_t i = 0; i < items.size(); i += 2) {
    const auto weight = to_number(trimmed(items[i]));
    if (!weight || *weight < 0 || i + 1 == items.size()) throw expected();
    value.push_back({*weight, std::string(trimmed(items[i + 1]))});
    total += *weight;
  }
  if (total == 0) throw expected();
}

void read_value(const Node& node, Blends& value) {
  value = {.separate = node.is(Kind::map)};
  if (!value.separate) return read_value(node, value.train);
  std::size_t known = 0;
  for (const auto& [name, blend] : {std::pair{"train", &value.train},
                                    {"validation", &value.validation},
                                    {"test", &value.test}}) {
    const Node* given = node.child(name);
    known += given ? 1 : 0;
    if (given && !given->is(Kind::null)) read_value(*given, *blend);
  }
  if (value.train.empty() || known != node.keys.size())
    throw Expected{"a list, or a mapping of lists under train, validation and test"};
}

Node to_node(const Blends& value) {
  if (!value.separate) return to_node(value.train);
  Node map = Node::map();
  map.entry("train") = to_node(value.train);
  map.entry("validation") = to_node(value.validation);
  map.entry("test") = to_node(value.test);
  return map;
}

Node to_node(const std::vector<std::string>& value) {
  Node list = Node::list();
  for (const std::string& text : value) list.items.push_back(Node::of(text));
  return value.empty() ? Node() : list;
}

Node to_node(const Amount& value) {
  return value.fraction ? Node::of(value.value) : Node::of(static_cast<Index>(value.value));
}

Node to_node(const std::vector<WeightedPrefix>& value) {
  Node list = Node::list();
  for (const WeightedPrefix& part : value) {
    list.items.push_back(Node::of(part.weight));
    list.items.push_back(Node::of(part.prefix));
  }
  return value.empty() ? Node() : list;
}

}  // namespace proa::deck
