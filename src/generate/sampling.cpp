#include "generate/sampling.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace proa::generate {

Candidate draw_token(std::span<const float> logits, Index limit, const Sampling& sampling,
                     double uniform) {
  const float highest = std::ranges::max(logits), peak = std::ranges::max(logits.first(limit));
  double whole_sum = 0;
  for (const float logit : logits) whole_sum += std::exp(logit - highest);
  if (!std::isfinite(whole_sum)) return {};
  const auto weight = [&,
                       cooling = static_cast<float>(1 / sampling.temperature)](std::int32_t token) {
    return std::exp((logits[token] - peak) * cooling);
  };
  const auto less_likely = [&](std::int32_t a, std::int32_t b) {
    return std::pair(logits[a], b) < std::pair(logits[b], a);
  };

  // A heap ranks only as many tokens as are needed, and leaves them at its end.
  std::vector<std::int32_t> tokens(limit);
  std::iota(tokens.begin(), tokens.end(), 0);
  std::ranges::make_heap(tokens, less_likely);
  Index unranked = limit;
  const auto ranked = [&](Index rank) {
    for (; unranked >= limit - rank; --unranked)
      std::pop_heap(tokens.begin(), tokens.begin() + unranked, less_likely);
    return tokens[limit - 1 - rank];
  };

  Index kept = sampling.top_k > 0 ? std::min(sampling.top_k, limit) : limit;
  double mass = 0;
  for (std::int32_t i = 0; i < kept; ++i) mass += weight(kept < limit ? ranked(i) : i);
  if (sampling.top_p < 1) {
    const double wanted = sampling.top_p * std::exchange(mass, 0);
    const Index most = std::exchange(kept, 0);
    while (kept < most && mass < wanted) mass += weight(ranked(kept++));
  }
  Index rank = 0;
  for (double left = uniform * mass; rank + 1 < kept && (left -= weight(ranked(rank))) >= 0;)
    ++rank;
  return {ranked(rank), logits[ranked(rank)] - highest - static_cast<float>(std::log(whole_sum))};
}

}  // namespace proa::generate
