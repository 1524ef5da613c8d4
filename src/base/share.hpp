#pragma once

#include <cstdint>

namespace proa {

/// Consecutive items.
struct Range {
  std::int64_t first = 0;
  std::int64_t count = 0;

  std::int64_t end() const { return first + count; }
  bool holds(std::int64_t item) const { return item >= first && item < end(); }
};

/// Part `index` of `total` items cut into `parts`, whose sizes differ by at most one.
constexpr Range even_share(std::int64_t total, std::int64_t parts, std::int64_t index) {
  const std::int64_t least = total / parts, longer = total % parts;
  return {index * least + (index < longer ? index : longer), least + (index < longer ? 1 : 0)};
}

constexpr std::int64_t divide_up(std::int64_t count, std::int64_t unit) {
  return (count + unit - 1) / unit;
}

}  // namespace proa
