#include "data/corpus/splits.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/errors.hpp"
#include "base/words.hpp"

namespace proa::data {

Splits split_documents(const std::string& shares, std::int64_t documents) {
  const auto parts = split(shares, shares.find(',') == std::string::npos ? '/' : ',');
  std::array<double, 3> weights{};
  bool valid = parts.size() == weights.size();
  for (std::size_t i = 0; valid && i < weights.size(); ++i) {
    weights.at(i) = to_number(trimmed(parts[i])).value_or(-1);
    valid = weights.at(i) >= 0;
  }
  const double total = weights[0] + weights[1] + weights[2];
  if (!valid || total == 0)
    throw InputError(
        "model.data.splits_string = {} must be three shares, for training, validation "
        "and test, as in '949,45,5'",
        shares);

  // Halves round to even, and training absorbs the rounding errors.
  const auto count = [&](double weight) {
    return static_cast<std::int64_t>(
        std::nearbyint(weight / total * static_cast<double>(documents)));
  };
  const std::int64_t test_start = documents - count(weights[2]);
  const std::int64_t validation_start = std::max<std::int64_t>(test_start - count(weights[1]), 0);
  return {{0, validation_start},
          {validation_start, test_start - validation_start},
          {test_start, documents - test_start}};
}

}  // namespace proa::data
