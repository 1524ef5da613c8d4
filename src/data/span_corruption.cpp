#include "data/span_corruption.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/errors.hpp"

namespace proa {
namespace {

std::vector<double> length_probabilities(const SpanConfig& spans) {
  std::vector<double> odds(spans.longest_span);
  const double stop = 1 / spans.mean_span.value_or(5);
  for (Index k = 0; k < spans.longest_span; ++k) {
    const bool last = k + 1 == spans.longest_span;  // it takes the whole tail
    odds[k] = spans.geometric
                  ? std::pow(1 - stop, k) * (last ? 1 : stop)
                  : 1 / static_cast<double>(spans.favor_long ? spans.longest_span - k : k + 1);
  }
  const double total = std::accumulate(odds.begin(), odds.end(), 0.0);
  for (double& odd : odds) odd /= total;
  return odds;
}

}  // namespace

SpanCorruption::SpanCorruption(const PretrainingConfig& config, SpecialTokens special)
    : rate_(config.spans.rate),
      window_(config.source_length - 2),
      target_length_(config.target_length),
      special_(std::move(special)),
      length_odds_(length_probabilities(config.spans)) {
  double mean_length = 0;
  for (std::size_t k = 0; k < length_odds_.size(); ++k)
    mean_length += static_cast<double>(k + 1) * length_odds_[k];
  std::partial_sum(length_odds_.begin(), length_odds_.end(), length_odds_.begin());

  const Index masked = budget(window_);
  const auto spans = static_cast<Index>(std::ceil(static_cast<double>(masked) / mean_length));
  if (std::ssize(special_.sentinels) < spans)
    throw InputError(
        "model.tokenizer.num_sentinel_tokens = {}, but a sample has about {} spans; "
        "set it to {}",
        special_.sentinels.size(), spans, masked);
  if (target_length_ < masked + spans + 1)
    throw InputError(
        "model.data.seq_length_dec = {}, but a target has about {} tokens; set it to "
        "{}, which holds any",
        target_length_, masked + spans + 1, 2 * masked + 1);
}

Index SpanCorruption::budget(Index tokens) const {
  const double wanted = std::min(rate_ * static_cast<double>(window_),
                                 std::nearbyint(rate_ * static_cast<double>(tokens)));
  return std::max<Index>(static_cast<Index>(wanted), 1);
}

Index SpanCorruption::draw_length(Random& random) const {
  const auto last = length_odds_.end() - 1;
  return 1 +
         (std::upper_bound(length_odds_.begin(), last, random.uniform()) - length_odds_.begin());
}

std::vector<Range> SpanCorruption::choose_spans(const Tokens& text, Random& random) const {
  const Index tokens = std::ssize(text);
  std::vector<Index> starts(tokens);
  std::iota(starts.begin(), starts.end(), 0);
  std::vector<char> masked(tokens);
  std::vector<Range> spans;
  Index allowance = budget(tokens), room = target_length_ - 1;
  for (Index tried = 0; tried < tokens; ++tried) {
    if (allowance == 0 || room < 2 || spans.size() == special_.sentinels.size()) break;
    std::swap(starts[tried], starts[tried + random.below(tokens - tried)]);
    const Index first = starts[tried];
    const Range span{first, std::min({draw_length(random), tokens - first, allowance, room - 1})};
    const auto marks = std::span(masked).subspan(span.first, span.count);
    if (std::ranges::count(marks, 1) > 0) continue;
    std::ranges::fill(marks, 1);
    spans.push_back(span);
    allowance -= span.count;
    room -= span.count + 1;
  }
  std::ranges::sort(spans, {}, &Range::first);
  return spans;
}

Sample SpanCorruption::corrupt(const Tokens& text, std::uint64_t key) const {
  Random random(key);
  Sample sample;
  Tokens target;
  auto rest = text.begin();
  auto sentinel = special_.sentinels.begin();
  for (const Range& span : choose_spans(text, random)) {
    sample.source.insert(sample.source.end(), rest, text.begin() + span.first);
    sample.source.push_back(*sentinel);
    rest = text.begin() + span.end();
    target.push_back(*sentinel++);
    target.insert(target.end(), text.begin() + span.first, rest);
  }
  sample.source.insert(sample.source.end(), rest, text.end());
  sample.set_target(target, special_);
  return sample;
}

}  // namespace proa
