#include "kernels/ops/sinusoids.hpp"

#include "kernels/ops/cuda_twins.hpp"
#include "kernels/portable/loops.hpp"

namespace proa {

using namespace portable;

namespace {

template <class T>
void rotate_as(T /*storage*/, const Tensor& places, Index head_size, float direction,
               const Tensor& tensor) {
  const Matrix<T> x(tensor);
  const Integers positions(places);
  const Index pairs = head_size / 2, columns = tensor.columns();
  for_each_row(
      "rotate_heads", tensor.rows(), KOKKOS_LAMBDA(const Row& row) {
        const Index r = row.index;
        row.each(pairs, [&](int pair) {
          const float angle = direction * wave_angle(positions[r], pair, pairs);
          const float cosine = cosf(angle), sine = sinf(angle);
          for (Index c = pair; c < columns; c += head_size) {
            const float first = x(r, c), second = x(r, c + pairs);
            x(r, c) = first * cosine - second * sine;
            x(r, c + pairs) = second * cosine + first * sine;
          }
        });
      });
}

}  // namespace

void add_sinusoids(const Device& /*device*/, const Tensor& positions, const Tensor& x,
                   SinusoidStyle style) {
  const Timed timed("positions", moves(x, x));
  const Floats sums(x);
  const Integers position(positions);
  const Index pairs = x.columns() / 2;
  const bool is_fairseq = style == SinusoidStyle::fairseq;
  const Index first_position = is_fairseq ? 2 : 0,
              steps = is_fairseq && pairs > 1 ? pairs - 1 : pairs;
  for_each_row(
      "add_sinusoids", x.rows(), KOKKOS_LAMBDA(const Row& row) {
        row.each(pairs, [&](int pair) {
          const float angle = wave_angle(first_position + position[row.index], pair, steps);
          sums(row.index, pair) += sinf(angle);
          sums(row.index, pairs + pair) += cosf(angle);
        });
      });
}

void rotate_heads(const Device& device, const Tensor& positions, Index head_size, Turn turn,
                  const Tensor& x) {
  const Timed timed("positions", moves(x, x));
  const float direction = turn == Turn::forward ? 1 : -1;
  if constexpr (on_gpu)
    if (cuda::rotate_heads(device, positions, head_size, direction, x)) return;
  with_storage(x, [&](auto storage) { rotate_as(storage, positions, head_size, direction, x); });
}

}  // namespace proa
