#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace proa::deck {

/// A value in a deck. Copies are deep.
struct Node {
  /// `missing` is OmegaConf's ???. `broken` is an interpolation that failed, with the reason as its
  /// text. Both are errors only if the value is read.
  enum class Kind { null, boolean, integer, real, text, missing, broken, list, map };

  Kind kind = Kind::null;
  /// A scalar's original spelling, so that a key that expects text can accept `no` or `010`.
  std::string text;
  std::int64_t integer = 0;  // also holds a boolean
  double real = 0;
  std::vector<std::string> keys;  // a map's keys, parallel to `items`
  std::vector<Node> items;
  /// "file:line", or "command line".
  std::string origin;
  /// Whether a YAML alias or an interpolation refers to this value.
  bool referenced = false;

  static Node of(bool value);
  static Node of(std::int64_t value);
  static Node of(double value);
  static Node of(std::string value);
  static Node list(std::vector<Node> items = {});
  static Node map();

  bool is(Kind wanted) const { return kind == wanted; }
  bool is_number() const { return is(Kind::integer) || is(Kind::real); }
  bool is_container() const { return is(Kind::list) || is(Kind::map); }
  double number() const { return is(Kind::real) ? real : static_cast<double>(integer); }

  /// A map's entry, or a list's by its index. Null if there is none.
  Node* child(std::string_view key);
  const Node* child(std::string_view key) const;
  /// Like `child`, but follows a dotted path.
  Node* find(std::string_view path);
  const Node* find(std::string_view path) const;

  /// A map's entry, added if need be.
  Node& entry(const std::string& key);
  /// Like `entry`, but follows a dotted path and creates the maps along it.
  Node& entry_at(std::string_view path);
  void erase(std::string_view key);

  /// Maps merge key by key; anything else replaces what was there.
  void merge(const Node& other);
  /// A measure of size: the number of nodes, including this one, plus one per 64 bytes of text.
  std::size_t weight() const;

  /// Formats the value on one line for messages, truncated if it is long.
  std::string brief() const;
  bool same_value(const Node& other) const;
};

}  // namespace proa::deck
