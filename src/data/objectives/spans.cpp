#include "data/objectives/spans.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace proa::data {
namespace {

/// The units that spans are made of: tokens or whole words. cls and sep are never masked.
std::vector<Range> units_of(const Tokens& text, const ObjectiveTokens& tokens, bool words) {
  std::vector<Range> units;
  for (Index place = 0; place < std::ssize(text); ++place) {
    const Token token = text[place];
    if (token == tokens.special.cls || token == tokens.special.sep) continue;
    if (words && tokens.continues_word[token] && !units.empty() && units.back().end() == place)
      ++units.back().count;
    else
      units.push_back({place, 1});
  }
  return units;
}

std::vector<Range> choose_among(const std::vector<Range>& units, Index allowance,
                                const SpanChooser& rule, Random& random) {
  const Index count = std::ssize(units), least = std::min(rule.lengths.least(), allowance);
  std::vector<Index> starts(count);
  std::iota(starts.begin(), starts.end(), 0);
  std::vector<char> masked(count);
  std::vector<Range> spans;
  Index target_budget = rule.target_budget;
  for (Index tried = 0;
       tried < count && allowance > 0 && target_budget > 1 && std::ssize(spans) < rule.most_spans;
       ++tried) {
    std::swap(starts[tried], starts[tried + random.below(count - tried)]);
    const Index first = starts[tried], fits = std::min(allowance, target_budget - 1);
    const Index reach = std::min(first + rule.lengths.draw(random), count);
    const auto length_to = [&](Index end) { return units[end - 1].end() - units[first].first; };
    Index end = first + 1;
    while (end < reach && units[end].first == units[end - 1].end() &&
           (length_to(end + 1) <= fits || end - first < least))
      ++end;
    const auto marks = std::span(masked).subspan(first, end - first);
    if (length_to(end) > fits || std::ranges::count(marks, 1) > 0) continue;
    std::ranges::fill(marks, 1);
    spans.push_back({units[first].first, length_to(end)});
    allowance -= length_to(end);
    target_budget -= length_to(end) + 1;
  }
  std::ranges::sort(spans, {}, &Range::first);
  return spans;
}

}  // namespace

SpanLengths::SpanLengths(const SpanConfig& spans) {
  const double stop = 1 / spans.mean_span.value_or(5);
  double total = 0;
  for (Index k = 0; k < spans.longest_span; ++k) {
    const bool last = k + 1 == spans.longest_span;  // the last length takes the whole tail
    const Index rank = spans.favor_long ? spans.longest_span - k : k + 1;
    total +=
        spans.geometric ? std::pow(1 - stop, k) * (last ? 1 : stop) : 1 / static_cast<double>(rank);
    cumulative_.push_back(total);
  }
  for (double& share : cumulative_) share /= total;
}

SpanLengths::SpanLengths(Index least, double mean, Index greatest)
    : least_(std::min(least, greatest)) {
  for (Index length = least_; length < greatest; ++length)
    cumulative_.push_back(
        std::erfc((mean - static_cast<double>(length + 1)) / std::sqrt(2 * mean)) / 2);
  cumulative_.push_back(1);
}

Index SpanLengths::draw(Random& random) const {
  return least_ + (std::upper_bound(cumulative_.begin(), cumulative_.end() - 1, random.uniform()) -
                   cumulative_.begin());
}

double SpanLengths::mean() const {
  auto mean = static_cast<double>(least_);
  for (const double share : cumulative_) mean += 1 - share;
  return mean;
}

Index SpanChooser::budget(Index tokens, Index limit) const {
  const double wanted = std::min(rate * static_cast<double>(limit),
                                 std::nearbyint(rate * static_cast<double>(tokens)));
  return std::max<Index>(static_cast<Index>(wanted), 1);
}

std::vector<Range> SpanChooser::choose(const Tokens& text, Index limit,
                                       const ObjectiveTokens& tokens, Random& random) const {
  const Index allowance = budget(std::ssize(text), limit);
  std::vector<Range> spans =
      choose_among(units_of(text, tokens, whole_words), allowance, *this, random);
  // In a script without spaces, every word may exceed the budget, so we fall back to tokens.
  if (spans.empty() && whole_words)
    spans = choose_among(units_of(text, tokens, false), allowance, *this, random);
  return spans;
}

}  // namespace proa::data
