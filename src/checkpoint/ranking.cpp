#include "checkpoint/ranking.hpp"

#include <algorithm>
#include <cmath>

namespace proa::checkpoint {
namespace {

struct Validation {
  Index step = 0;
  /// The monitored score, with its sign chosen so that lower is better.
  double badness = HUGE_VAL;
  double loss = HUGE_VAL;

  bool is_finite() const { return std::isfinite(badness) && std::isfinite(loss); }
};

std::vector<Validation> validations_in(const Monitor& monitor, const MetricHistory& history,
                                       const ValidationPeriods& periods, std::uint64_t data_hash) {
  const std::vector<Point>& losses = history.points("val_loss");
  std::vector<Validation> found;
  for (const Point& score : history.points(monitor.series)) {
    const auto loss = std::ranges::lower_bound(losses, score.step, {}, &Point::step);
    if (data_hash_at(periods, score.step) == data_hash && loss != losses.end())
      found.push_back(
          {.step = score.step, .badness = monitor.badness(score.value), .loss = loss->value});
  }
  return found;
}

}  // namespace

std::uint64_t data_hash_at(const ValidationPeriods& periods, Index step) {
  const auto next = std::ranges::upper_bound(periods, step, {}, &ValidationPeriod::first_step);
  return next == periods.begin() ? 0 : std::prev(next)->data_hash;
}

std::uint64_t present_data_hash(const ValidationPeriods& periods) {
  return periods.empty() ? 0 : periods.back().data_hash;
}

std::vector<Index> rank_steps(const Monitor& monitor, const MetricHistory& history,
                              const ValidationPeriods& periods, std::uint64_t data_hash) {
  std::vector<Validation> validations = validations_in(monitor, history, periods, data_hash);
  std::erase_if(validations, [](const Validation& one) { return !one.is_finite(); });
  std::ranges::stable_sort(validations, {},
                           [](const Validation& one) { return std::pair(one.badness, one.loss); });
  std::vector<Index> steps;
  for (const Validation& one : validations) steps.push_back(one.step);
  return steps;
}

bool has_stopped_improving(const EarlyStopping& rule, const MetricHistory& history,
                           const ValidationPeriods& periods) {
  Validation best;
  Index waited = 0;
  for (const Validation& next :
       validations_in(rule.monitor, history, periods, present_data_hash(periods))) {
    const bool scores_better = next.badness + rule.least_gain < best.badness;
    const bool breaks_tie = next.badness == best.badness && next.loss + rule.least_gain < best.loss;
    const bool gains = next.is_finite() && (scores_better || breaks_tie);
    if (gains) best = next;
    waited = gains ? 0 : waited + 1;
  }
  return rule.on && waited >= rule.patience;
}

}  // namespace proa::checkpoint
