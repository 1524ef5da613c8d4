// The operations of elementwise.hpp that take lists of tensors.
#include "kernels/ops/cuda_twins.hpp"
#include "kernels/portable/element_rules.hpp"

namespace proa {

using namespace portable;

namespace {

struct OnlyCast {
  static constexpr int arrays = 1;
  static constexpr unsigned written = 0;
  static constexpr bool may_cast = true;

  PROA_INLINE void operator()(float /*value*/) const {}
};

template <Summand Kind>
void sum_one(const Device& device, const Tensor& x, const Tensor& total) {
  constexpr Index width = 4096, most_parts = 8192;
  const Index count = x.size(), used = smaller(most_parts, divide_up(count, width));
  const Tensor parts = device.empty(1, used);
  const Floats values(x), sums(parts), result(total);
  for_each_row(
      "sum_of_tensor", used, KOKKOS_LAMBDA(const Row& row) {
        float part = 0;
        for (Index first = row.index * width; first < count; first += used * width)
          part += row.sum(smaller(width, count - first), [&](int c) {
            const float value = values[first + c];
            return Kind == Summand::square ? value * value : value;
          });
        row.once([&] { sums[row.index] = part; });
      });
  for_each_row(
      "sum_of_parts", 1, KOKKOS_LAMBDA(const Row& row) {
        const float sum = row.sum(used, [&](int part) { return sums[part]; });
        row.once([&] { result[0] = sum; });
      });
}

}  // namespace

void cast_all(const Device& device, const std::vector<Cast>& casts) {
  std::vector<ElementTask<OnlyCast>> tasks;
  for (const Cast& cast : casts) tasks.push_back({{}, {cast.from}, cast.to});
  apply_rules(device, "copy", tasks);
}

Tensor sum_each(const Device& device, Summand summand, const std::vector<Tensor>& tensors) {
  Work work;
  for (const Tensor& tensor : tensors) work.bytes += moves(tensor).bytes;
  const Timed timed("sums of squares", work);
  Tensor totals = device.empty(static_cast<Index>(tensors.size()), 1);
  if constexpr (on_gpu)
    if (cuda::sum_each(device, summand, tensors, totals)) return totals;
  const auto sum = summand == Summand::square ? sum_one<Summand::square> : sum_one<Summand::value>;
  for (Index i = 0; i < totals.rows(); ++i) sum(device, tensors[i], totals.row_range(i, 1));
  return totals;
}

}  // namespace proa
