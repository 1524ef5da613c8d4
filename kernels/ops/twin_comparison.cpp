#include "kernels/ops/twin_comparison.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/ops/elementwise.hpp"
#include "kernels/ops/random_normal.hpp"
#include "kernels/runtime/hash.hpp"

namespace proa {
namespace {

double relative_difference(const std::vector<float>& actual, const std::vector<float>& expected) {
  double difference = 0, largest = 0;
  for (std::size_t i = 0; i < actual.size(); ++i) {
    const double apart = std::abs(actual[i] - expected[i]);
    difference = std::isnan(apart) ? HUGE_VAL : std::max(difference, apart);
    largest = std::max<double>(largest, std::abs(expected[i]));
  }
  return difference > 0 ? difference / largest : 0;
}

}  // namespace

TwinCheck start_check(const std::string& name, DType type) {
  if (type == DType::f32) return {name, 0, 1e-5};
  return {name, 0, type == DType::bf16 ? 2e-2 : 2.5e-3};
}

Tensor random_matrix(const Device& device, Index rows, Index columns, DType type,
                     std::uint64_t key) {
  const Tensor values = device.empty(rows, columns);
  fill_normal(device, key, 1, 0, columns, values);
  return converted(device, values, type);
}

Tensor random_view(const Device& device, Index rows, Index columns, DType type, std::uint64_t key) {
  return random_matrix(device, rows, columns + 8, type, key).column_range(8, columns);
}

Dropout random_dropout(const Device& device, float rate, Index tokens) {
  std::vector<std::int32_t> key_halves;
  for (Index half = 0; half < 2 * tokens; ++half)
    key_halves.push_back(static_cast<std::int32_t>(derive(5, half)));
  return {.rate = rate, .site = 6, .token_keys = device.upload(key_halves, 2), .first_channel = 3};
}

void compare_twins(const Device& device, TwinCheck& check,
                   const std::function<std::vector<Tensor>(const Device&)>& work) {
  const std::vector<Tensor> actual = work(device), expected = work(device.portable());
  for (std::size_t i = 0; i < actual.size(); ++i)
    if (expected[i])
      check.error = std::max(check.error, relative_difference(device.download(actual[i]),
                                                              device.download(expected[i])));
}

}  // namespace proa
