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
  /// A scalar as it was written, so that a key that wants text can take `no` or `010`.
  std::string text;
  std::int64_t integer = 0;  // of a boolean too
  double real = 0;
  std::vector<std::string> keys;  // of a map, beside `items`
  std::vector<Node> items;
  /// "file:line", or "command line".
  std::string origin;
  /// Whether an alias or an interpolation draws on it.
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
  /// The same along a dotted path.
  Node* find(std::string_view path);
  const Node* find(std::string_view path) const;

  /// A map's entry, added if need be.
  Node& entry(const std::string& key);
  /// The same along a dotted path, making maps on the way.
  Node& entry_at(std::string_view path);
  void erase(std::string_view key);

  /// Maps merge key by key; anything else replaces what was there.
  void merge(const Node& other);
  /// The number of values, this one included.
  std::size_t weight() const;

  /// For messages: on one line, and cut if long.
  std::string brief() const;
  bool same_value(const Node& other) const;
};

}  // namespace proa::deck
