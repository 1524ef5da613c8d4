#include "data/pairs/token_batches.hpp"

#include <algorithm>
#include <span>
#include <tuple>

namespace proa::data {
namespace {

using Queue = std::span<const MeasuredPair>;

/// Splits the sorted pairs into one queue for each source length.
std::vector<Queue> queues_of(Queue sorted) {
  std::vector<Queue> queues;
  while (!sorted.empty()) {
    const auto end =
        std::ranges::upper_bound(sorted, sorted.front().source, {}, &MeasuredPair::source);
    queues.emplace_back(sorted.begin(), end);
    sorted = sorted.subspan(queues.back().size());
  }
  return queues;
}

struct Longest {
  Index source = 0, target = 0;

  Longest with(const MeasuredPair& pair) const {
    return {std::max<Index>(source, pair.source), std::max<Index>(target, pair.target)};
  }
  Index width() const { return source + target; }
};

}  // namespace

bool is_clean(const MeasuredPair& pair, const NemoCleaning& limits) {
  const auto [shorter, longer] = std::minmax(pair.source, pair.target);
  const auto words = [](int length) { return static_cast<double>(std::max(length - 2, 1)); };
  return shorter >= limits.shortest && longer - shorter <= limits.most_difference &&
         words(longer) / words(shorter) <= limits.most_ratio;
}

PairBatches batch_by_tokens(std::vector<MeasuredPair> pairs, Index budget) {
  constexpr Index row_multiple = 8;
  std::ranges::sort(pairs, {}, [](const MeasuredPair& pair) {
    return std::tuple(pair.source, pair.target, pair.number);
  });
  std::vector<Queue> queues = queues_of(pairs);
  PairBatches batches;
  batches.pairs.reserve(pairs.size());
  std::vector<MeasuredPair> open;
  Longest longest;
  const auto close = [&](Index rows) {
    for (Index row = 0; row < rows; ++row) batches.pairs.push_back(open[row].number);
    batches.starts.push_back(std::ssize(batches.pairs));
    open.erase(open.begin(), open.begin() + rows);
    longest = {};
    for (const MeasuredPair& carried : open) longest = longest.with(carried);
  };
  for (std::size_t i = 0; i < queues.size(); ++i) {
    while (!queues[i].empty()) {
      const bool next_is_narrower =
          i + 1 < queues.size() && !queues[i + 1].empty() &&
          longest.with(queues[i + 1].front()).width() < longest.with(queues[i].front()).width();
      Queue& queue = queues[next_is_narrower ? i + 1 : i];
      longest = longest.with(open.emplace_back(queue.front()));
      queue = queue.subspan(1);
      const Index rows = std::ssize(open);
      if (rows * longest.width() > budget)
        close(rows > row_multiple ? (rows - 1) / row_multiple * row_multiple : rows);
    }
  }
  if (!open.empty()) close(std::ssize(open));
  return batches;
}

}  // namespace proa::data
