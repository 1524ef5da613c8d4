#include "scores/label_scores.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <numeric>

namespace proa::scores {
namespace {

using Values = std::vector<double>;

double ratio(double part, double whole) { return whole > 0 ? part / whole : 0; }

struct Tally {
  double predicted = 0, actual = 0, right = 0;

  double f1() const { return ratio(2 * right, predicted + actual); }
};

std::map<double, Tally> by_class(const Values& predicted, const Values& truth) {
  std::map<double, Tally> tallies;
  for (std::size_t i = 0; i < truth.size(); ++i) {
    ++tallies[predicted[i]].predicted;
    ++tallies[truth[i]].actual;
    if (predicted[i] == truth[i]) ++tallies[truth[i]].right;
  }
  return tallies;
}

double matthews(const std::map<double, Tally>& tallies, double count, double right) {
  double covariance = right * count, of_predicted = count * count, of_actual = count * count;
  for (const auto& [name, tally] : tallies) {
    covariance -= tally.predicted * tally.actual;
    of_predicted -= tally.predicted * tally.predicted;
    of_actual -= tally.actual * tally.actual;
  }
  return ratio(covariance, std::sqrt(of_predicted * of_actual));
}

Values centred(Values values) {
  // Subtracting the first value makes a constant list exactly zero, with no rounding error.
  const double first = values.front();
  for (double& value : values) value -= first;
  const double mean =
      std::reduce(values.begin(), values.end()) / static_cast<double>(values.size());
  for (double& value : values) value -= mean;
  return values;
}

double pearson(const Values& first, const Values& second) {
  const auto dot = [](const Values& a, const Values& b) {
    return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
  };
  const Values x = centred(first), y = centred(second);
  return ratio(dot(x, y), std::sqrt(dot(x, x) * dot(y, y)));
}

/// Ties share the mean of their ranks.
Values ranks_of(const Values& values) {
  Values sorted = values, ranks;
  std::ranges::sort(sorted);
  for (const double value : values) {
    const auto [first, end] = std::equal_range(sorted.begin(), sorted.end(), value);
    ranks.push_back(static_cast<double>((first - sorted.begin()) + (end - sorted.begin())) / 2);
  }
  return ranks;
}

}  // namespace

const char* name_of(Metric metric) {
  constexpr std::array names{"exact_match", "accuracy", "f1",     "matthews",
                             "pearson",     "spearman", "bleu",   "chrf",
                             "rouge1",      "rouge2",   "rougeL", "rougeLsum"};
  return names.at(static_cast<std::size_t>(metric));
}

double label_score(Metric metric, const Values& predicted, const Values& truth, F1Average average) {
  if (metric == Metric::pearson) return pearson(predicted, truth);
  if (metric == Metric::spearman) return pearson(ranks_of(predicted), ranks_of(truth));
  std::map<double, Tally> tallies = by_class(predicted, truth);
  const auto count = static_cast<double>(truth.size());
  double right = 0, summed_f1 = 0;
  for (const auto& [name, tally] : tallies) {
    right += tally.right;
    summed_f1 += tally.f1();
  }
  if (metric == Metric::matthews) return matthews(tallies, count, right);
  if (metric != Metric::f1 || average == F1Average::micro) return right / count;
  return average == F1Average::macro ? summed_f1 / static_cast<double>(tallies.size())
                                     : tallies[1].f1();
}

}  // namespace proa::scores
