#include "kernels/ops/position_bias.hpp"

#include "kernels/portable/loops.hpp"

namespace proa {

using namespace portable;

namespace {

class BucketOfColumn {
 public:
  BucketOfColumn(const BucketedBias& source, const Tensor& bias)
      : buckets_(source.buckets), reach_(source.buckets.size() / 2), centre_(bias.columns() / 2) {}

  PROA_INLINE Index operator()(Index column) const {
    const Index place = column - centre_ + reach_;
    return buckets_[place < 0 ? 0 : smaller(place, 2 * reach_)];
  }

 private:
  Integers buckets_;
  Index reach_, centre_;
};

PROA_INLINE float distance(int column, Index columns) {
  const Index centre = columns / 2;
  return fabsf(static_cast<float>(column - centre));
}

/// Distance zero gives zero whatever the power, which training does not constrain.
PROA_INLINE float raised(float distance, float power) {
  return distance == 0 ? 0.0F : powf(distance, power);
}

}  // namespace

void bucketed_bias(const Device& /*device*/, const BucketedBias& source, float factor,
                   const Tensor& bias) {
  const Timed timed("positions", moves(bias));
  const Floats table(source.table), result(bias);
  const BucketOfColumn bucket(source, bias);
  const Index columns = bias.columns();
  for_each_row(
      "bucketed_bias", bias.rows(), KOKKOS_LAMBDA(const Row& head) {
        head.each(columns,
                  [&](int c) { result(head.index, c) = factor * table(bucket(c), head.index); });
      });
}

void bucketed_bias_backward(const Device& /*device*/, const BucketedBias& source, float factor,
                            const Tensor& d_bias, const Tensor& d_table) {
  const Timed timed("positions", moves(d_bias));
  const Floats arriving(d_bias), sums(d_table);
  const BucketOfColumn bucket(source, d_bias);
  const Index columns = d_bias.columns();
  const Index heads = d_bias.rows();
  for_each_row(
      "bucketed_bias_backward", d_table.size(), KOKKOS_LAMBDA(const Row& row) {
        const Index own = row.index / heads, head = row.index % heads;
        const float sum =
            row.sum(columns, [&](int c) { return bucket(c) == own ? arriving(head, c) : 0.0F; });
        row.once([&] { sums(own, head) += factor * sum; });
      });
}

void kerple_bias(const Device& /*device*/, const Kerple& source, float factor, const Tensor& bias) {
  const Timed timed("positions", moves(bias));
  const Floats amplitude(source.amplitude), rate(source.rate), power(source.power), result(bias);
  const Index columns = bias.columns();
  for_each_row(
      "kerple_bias", bias.rows(), KOKKOS_LAMBDA(const Row& head) {
        const Index h = head.index;
        head.each(columns, [&](int c) {
          const float far = raised(distance(c, columns), power[h]);
          result(h, c) = -factor * amplitude[h] * log1pf(rate[h] * far);
        });
      });
}

void kerple_bias_backward(const Device& /*device*/, const Kerple& source, float factor,
                          const Tensor& d_bias, const Kerple& gradient) {
  const Timed timed("positions", moves(d_bias));
  const Floats amplitude(source.amplitude), rate(source.rate), power(source.power);
  const Floats d_amplitude(gradient.amplitude), d_rate(gradient.rate), d_power(gradient.power);
  const Floats arriving(d_bias);
  const Index columns = d_bias.columns();
  for_each_row(
      "kerple_bias_backward", d_bias.rows(), KOKKOS_LAMBDA(const Row& head) {
        const Index h = head.index;
        const auto far = [&](int c) { return raised(distance(c, columns), power[h]); };
        const auto by_rate = [&](int c) {
          return arriving(h, c) * amplitude[h] * far(c) / (1 + rate[h] * far(c));
        };
        const float of_amplitude =
            head.sum(columns, [&](int c) { return arriving(h, c) * log1pf(rate[h] * far(c)); });
        const float of_rate = head.sum(columns, by_rate);
        const float of_power = head.sum(columns, [&](int c) {
          return by_rate(c) * rate[h] * logf(larger(distance(c, columns), 1));
        });
        head.once([&] {
          d_amplitude[h] -= factor * of_amplitude;
          d_rate[h] -= factor * of_rate;
          d_power[h] -= factor * of_power;
        });
      });
}

void linear_bias(const Device& /*device*/, const Tensor& slopes, float factor, const Tensor& bias) {
  const Timed timed("positions", moves(bias));
  const Floats slope(slopes), result(bias);
  const Index columns = bias.columns();
  for_each_row(
      "linear_bias", bias.rows(), KOKKOS_LAMBDA(const Row& head) {
        const float step = -factor * slope[head.index];
        head.each(columns, [&](int c) { result(head.index, c) = step * distance(c, columns); });
      });
}

}  // namespace proa
