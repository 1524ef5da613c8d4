#include "base/balance.hpp"

#include <algorithm>
#include <numeric>
#include <set>

#include "base/share.hpp"

namespace proa {

// Greedy: the largest remaining item goes to the lightest share that is not yet full.
std::vector<std::int64_t> balanced_order(const std::vector<std::int64_t>& sizes,
                                         std::int64_t parts) {
  const std::int64_t count = std::ssize(sizes);
  std::vector<std::int64_t> by_size(count), order(count);
  std::iota(by_size.begin(), by_size.end(), 0);
  if (parts <= 1) return by_size;
  std::ranges::stable_sort(by_size, std::greater(), [&](std::int64_t item) { return sizes[item]; });
  std::vector<Range> free_places;
  std::set<std::pair<std::int64_t, std::int64_t>> by_load;
  // Counted from the back, so that the shorter shares win a tie for the largest items.
  for (std::int64_t part = 0; part < std::min(parts, count); ++part) {
    free_places.push_back(even_share(count, parts, part));
    by_load.emplace(0, -part);
  }
  for (const std::int64_t item : by_size) {
    const auto [load, negated] = by_load.extract(by_load.begin()).value();
    Range& places = free_places[-negated];
    order[places.first++] = item;
    if (--places.count > 0) by_load.emplace(load + sizes[item], negated);
  }
  return order;
}

}  // namespace proa
