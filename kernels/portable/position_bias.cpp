#include "kernels/position_bias.hpp"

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
  for_each_row(
      "bucketed_bias_backward", d_bias.rows(), KOKKOS_LAMBDA(const Row& head) {
        head.once([&] {
          for (Index c = 0; c < columns; ++c)
            sums(bucket(c), head.index) += factor * arriving(head.index, c);
        });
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
        head.once([&] {
          for (int c = 0; c < columns; ++c) {
            const float gap = distance(c, columns);
            if (gap == 0) continue;
            const float far = raised(gap, power[h]), pull = -factor * arriving(h, c);
            const float by_rate = pull * amplitude[h] * far / (1 + rate[h] * far);
            d_amplitude[h] += pull * log1pf(rate[h] * far);
            d_rate[h] += by_rate;
            d_power[h] += by_rate * rate[h] * logf(gap);
          }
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
