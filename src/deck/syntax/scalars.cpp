#include "deck/syntax/scalars.hpp"

#include <algorithm>
#include <charconv>
#include <initializer_list>
#include <limits>
#include <optional>

#include "base/words.hpp"

namespace proa::deck {
namespace {

bool among(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, text) != words.end();
}

/// Lower case, upper case or capitalised: the spellings that YAML 1.1 knows.
bool plainly_cased(const std::string& text) {
  return text.empty() || text.substr(1) == lower_case(text.substr(1)) ||
         std::ranges::none_of(text, [](char letter) { return letter >= 'a' && letter <= 'z'; });
}

std::optional<std::int64_t> whole(std::string_view digits, int base) {
  std::int64_t value = 0;
  const auto [end, error] =
      std::from_chars(digits.data(), digits.data() + digits.size(), value, base);
  if (error != std::errc() || end != digits.data() + digits.size() || digits[0] == '-')
    return std::nullopt;
  return value;
}

std::optional<std::int64_t> base_sixty(const std::string& digits) {
  const std::vector<std::string> parts = split(digits, ':');
  std::optional<std::int64_t> value = whole(parts[0], 10);
  if (parts.size() > 5 || parts[0].size() > 9) return std::nullopt;
  for (std::size_t i = 1; value && i < parts.size(); ++i) {
    const auto part = whole(parts[i], 10);
    if (!part || *part >= 60 || parts[i].size() > 2) return std::nullopt;
    value = *value * 60 + *part;
  }
  return value;
}

std::optional<std::int64_t> yaml_integer(const std::string& digits) {
  if (digits.starts_with("0x")) return whole(digits.substr(2), 16);
  if (digits.starts_with("0b")) return whole(digits.substr(2), 2);
  return digits.starts_with('0') ? whole(digits, 8) : base_sixty(digits);
}

enum class Dialect { yaml, hydra };

std::optional<Node> number(std::string_view text, Dialect dialect) {
  const int sign = text.starts_with('-') ? -1 : 1;
  if (text.starts_with('-') || text.starts_with('+')) text.remove_prefix(1);
  const std::string point = dialect == Dialect::yaml ? "." : "";
  if (lower_case(text) == point + "inf")
    return Node::of(sign * std::numeric_limits<double>::infinity());
  if (lower_case(text) == point + "nan") return Node::of(std::numeric_limits<double>::quiet_NaN());
  if (text.find_first_of("0123456789.") != 0) return std::nullopt;

  std::string digits(text);
  std::erase(digits, '_');
  const bool leading_zero = digits.size() > 1 && digits[0] == '0';
  auto integer = leading_zero ? std::nullopt : whole(digits, 10);
  if (!integer && dialect == Dialect::yaml) integer = yaml_integer(digits);
  if (integer) return Node::of(sign * *integer);
  const auto real = to_number(digits);
  if (!real || (leading_zero && digits.find_first_of(".eE") == std::string::npos))
    return std::nullopt;
  return Node::of(sign * *real);
}

Node as_written(std::optional<Node> typed, const std::string& text) {
  Node node = typed ? *std::move(typed) : quoted_scalar(text);
  node.text = text;
  return node;
}

}  // namespace

Node yaml_scalar(const std::string& text) {
  const std::string word = plainly_cased(text) ? lower_case(text) : "mixed";
  if (among(word, {"", "~", "null"})) return {};
  if (among(word, {"true", "yes", "on"})) return as_written(Node::of(true), text);
  if (among(word, {"false", "no", "off"})) return as_written(Node::of(false), text);
  return as_written(number(text, Dialect::yaml), text);
}

Node override_scalar(const std::string& text) {
  const std::string word = lower_case(text);
  if (word == "null") return {};
  if (among(word, {"true", "false"})) return as_written(Node::of(word == "true"), text);
  return as_written(number(text, Dialect::hydra), text);
}

Node quoted_scalar(const std::string& text) {
  return {.kind = text == "???" ? Node::Kind::missing : Node::Kind::text, .text = text};
}

}  // namespace proa::deck
