#include "deck/syntax/node.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <utility>

#include "base/errors.hpp"
#include "base/words.hpp"

namespace proa::deck {

Node Node::of(bool value) {
  return {.kind = Kind::boolean, .text = value ? "true" : "false", .integer = value ? 1 : 0};
}

Node Node::of(std::int64_t value) {
  return {.kind = Kind::integer, .text = std::to_string(value), .integer = value};
}

Node Node::of(double value) {
  std::string text = fmt::format("{}", value);
  // Without a point, plain YAML readers would take it for an integer or for text.
  if (!std::isfinite(value))
    text.insert(text.size() - 3, ".");
  else if (text.find('.') == std::string::npos)
    text.insert(std::min(text.find('e'), text.size()), ".0");
  return {.kind = Kind::real, .text = text, .real = value};
}

Node Node::of(std::string value) { return {.kind = Kind::text, .text = std::move(value)}; }

Node Node::list(std::vector<Node> items) { return {.kind = Kind::list, .items = std::move(items)}; }

Node Node::map() { return {.kind = Kind::map}; }

const Node* Node::child(std::string_view key) const {
  std::size_t index = std::ranges::find(keys, key) - keys.begin();
  if (is(Kind::list)) {
    const auto [end, error] = std::from_chars(key.data(), key.data() + key.size(), index);
    if (error != std::errc() || end != key.data() + key.size()) return nullptr;
  }
  return index < items.size() ? &items[index] : nullptr;
}

Node* Node::child(std::string_view key) {
  return const_cast<Node*>(std::as_const(*this).child(key));
}

const Node* Node::find(std::string_view path) const {
  const Node* node = this;
  for (const std::string& key : split(path, '.'))
    if (node) node = node->child(key);
  return node;
}

Node* Node::find(std::string_view path) {
  return const_cast<Node*>(std::as_const(*this).find(path));
}

Node& Node::entry(const std::string& key) {
  if (Node* existing = child(key)) return *existing;
  if (is(Kind::null) || is(Kind::missing)) kind = Kind::map;
  if (!is(Kind::map))
    throw InputError("cannot set '{}' inside {}, which is not a section", key, brief());
  keys.push_back(key);
  return items.emplace_back();
}

Node& Node::entry_at(std::string_view path) {
  Node* node = this;
  for (const std::string& key : split(path, '.')) node = &node->entry(key);
  return *node;
}

void Node::erase(std::string_view key) {
  const auto index = child(key) - items.data();
  items.erase(items.begin() + index);
  if (is(Kind::map)) keys.erase(keys.begin() + index);
}

void Node::merge(const Node& other) {
  if (is(Kind::map) && other.is(Kind::map)) {
    referenced = referenced || other.referenced;
    for (std::size_t i = 0; i < other.keys.size(); ++i) entry(other.keys[i]).merge(other.items[i]);
  } else if (!other.is(Kind::missing) || is(Kind::null)) {
    // As in OmegaConf, a ??? replaces only a null.
    *this = other;
  }
}

std::size_t Node::weight() const {
  std::size_t total = 1 + text.size() / 64;
  for (const Node& item : items) total += item.weight();
  return total;
}

std::string Node::brief() const {
  constexpr std::size_t longest = 200;
  if (is(Kind::null)) return "null";
  if (!is_container()) return text.empty() ? "''" : text.substr(0, longest);
  std::string inside;
  for (std::size_t i = 0; i < items.size() && inside.size() < longest; ++i)
    inside += (i > 0 ? ", " : "") + (is(Kind::map) ? keys[i] + ": " : "") + items[i].brief();
  if (inside.size() > longest) inside = inside.substr(0, longest) + "...";
  return is(Kind::map) ? "{" + inside + "}" : "[" + inside + "]";
}

bool Node::same_value(const Node& other) const {
  if (is_number() && other.is_number()) return number() == other.number();
  if (kind != other.kind) return false;
  if (is(Kind::text)) return text == other.text;
  return integer == other.integer && keys == other.keys &&
         std::ranges::equal(items, other.items, &Node::same_value);
}

}  // namespace proa::deck
