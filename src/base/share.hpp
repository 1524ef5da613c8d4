#pragma once

#include <algorithm>
#include <cstdint>

#include "kernels/runtime/tensor.hpp"

namespace proa {

/// A range of consecutive indices.
struct Range {
  std::int64_t first = 0;
  std::int64_t count = 0;

  std::int64_t end() const { return first + count; }
  bool holds(std::int64_t item) const { return item >= first && item < end(); }
};

/// The intersection of two ranges. Its count is zero if they are disjoint.
constexpr Range overlap(Range one, Range other) {
  const std::int64_t first = std::max(one.first, other.first);
  return {first, std::max<std::int64_t>(
                     std::min(one.first + one.count, other.first + other.count) - first, 0)};
}

/// Divides `total` items into `parts` ranges whose sizes differ by at most one, and returns range
/// number `index`.
constexpr Range even_share(std::int64_t total, std::int64_t parts, std::int64_t index) {
  const std::int64_t least = total / parts, longer = total % parts;
  return {index * least + (index < longer ? index : longer), least + (index < longer ? 1 : 0)};
}

}  // namespace proa
