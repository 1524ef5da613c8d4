#include "kernels/ops/elementwise.hpp"

#include "kernels/ops/cuda_twins.hpp"
#include "kernels/portable/column_sums.hpp"

namespace proa {
namespace portable {

void add_bands(const Tensor& bands, const Tensor& total) {
  const Floats parts(bands), sums(total);
  const Index count = bands.rows(), columns = bands.columns();
#ifdef KOKKOS_ENABLE_CUDA
  for_each_row(
      "add_bands", columns, KOKKOS_LAMBDA(const Row& column) {
        const float sum = column.sum(count, [&](int band) { return parts(band, column.index); });
        column.once([&] { sums[column.index] += sum; });
      });
#else
  constexpr Index width = 256;
  for_each_row(
      "add_bands", divide_up(columns, width), KOKKOS_LAMBDA(const Row& strip) {
        const Index first = strip.index * width;
        for (Index band = 0; band < count; ++band)
          strip.each(smaller(width, columns - first),
                     [&](int c) { sums[first + c] += parts(band, first + c); });
      });
#endif
}

namespace {

template <class T>
void fill_as(T /*storage*/, float value, const Tensor& tensor) {
  const Matrix<T> x(tensor);
  for_each_element(
      "fill", tensor.size(), KOKKOS_LAMBDA(Index i) { x[i] = value; });
}

template <class From, class To>
void copy_as(From /*storage*/, To /*storage*/, const Tensor& from, const Tensor& rows,
             const Tensor& to) {
  const Matrix<From> source(from);
  const Matrix<To> target(to);
  const Integers places(rows);
  const Index columns = from.columns();
  if (!rows && from.contiguous() && to.contiguous())
    return for_each_element(
        "copy_flat", from.size(),
        KOKKOS_LAMBDA(Index i) { target[i] = static_cast<float>(source[i]); });
  for_each_row(
      "copy", from.rows(), KOKKOS_LAMBDA(const Row& row) {
        const Index place = places ? places[row.index] : row.index;
        row.each(columns,
                 [&](int c) { target(place, c) = static_cast<float>(source(row.index, c)); });
      });
}

template <class T>
void gather_rows_as(T /*storage*/, const Tensor& from, const Tensor& rows, const Tensor& to) {
  const Matrix<T> source(from), target(to);
  const Integers places(rows);
  const Index columns = from.columns();
  for_each_row(
      "gather_rows", to.rows(), KOKKOS_LAMBDA(const Row& row) {
        const Index place = places[row.index];
        row.each(columns, [&](int c) { target(row.index, c) = source(place, c); });
      });
}

template <class T>
void move_rows_as(T /*storage*/, const Tensor& moves, const Tensor& tensor) {
  const Integers rows(moves);
  const Matrix<T> x(tensor);
  const Index columns = tensor.columns();
  for_each_row(
      "move_rows", moves.rows(), KOKKOS_LAMBDA(const Row& row) {
        const Index from = rows(row.index, 0), to = rows(row.index, 1);
        row.each(columns, [&](int c) { x(to, c) = x(from, c); });
      });
}

template <class T>
void add_bias_as(T /*storage*/, const Tensor& bias, const Tensor& tensor) {
  const Floats shift(bias);
  const Matrix<T> x(tensor);
  const Index columns = tensor.columns();
  for_each_row(
      "add_bias", tensor.rows(), KOKKOS_LAMBDA(const Row& row) {
        row.each(columns, [&](int c) { x(row.index, c) = x(row.index, c) + shift[c]; });
      });
}

template <class T>
void add_column_sums_as(T /*storage*/, const Device& device, const Tensor& tensor,
                        const Tensor& total) {
  const Matrix<T> x(tensor);
  add_down_columns(
      device, "column_sums", tensor.rows(), total,
      KOKKOS_LAMBDA(Index r, int c) { return static_cast<float>(x(r, c)); });
}

}  // namespace
}  // namespace portable

using namespace portable;

void fill(const Device& device, float value, const Tensor& x) {
  const Timed timed("fill", moves(x));
  require(x.contiguous(), "a filled tensor is contiguous");
  if constexpr (on_gpu)
    if (cuda::fill(device, value, x)) return;
  with_storage(x, [&](auto storage) { fill_as(storage, value, x); });
}

void copy(const Device& device, const Tensor& from, const Tensor& to) {
  const Timed timed("copy", moves(from, to));
  require(from.rows() == to.rows() && from.columns() == to.columns(), "a copy keeps its shape");
  if constexpr (on_gpu)
    if (cuda::copy_rows(device, {from, to, from.rows()})) return;
  if (from.type() == to.type())
    with_storage(to, [&](auto storage) { copy_as(storage, storage, from, {}, to); });
  else if (from.type() == DType::f32)
    with_storage(to, [&](auto storage) { copy_as(float{}, storage, from, {}, to); });
  else
    with_storage(from, [&](auto storage) { copy_as(storage, float{}, from, {}, to); });
}

Tensor converted(const Device& device, const Tensor& x, DType type) {
  if (x.type() == type && x.contiguous()) return x;
  Tensor result = device.empty(x.rows(), x.columns(), type);
  copy(device, x, result);
  return result;
}

void scatter_rows(const Device& device, const Tensor& from, const Tensor& rows, const Tensor& to) {
  const Timed timed("copy", moves(from, from));
  if constexpr (on_gpu)
    if (cuda::copy_rows(device, {.from = from, .to = to, .count = from.rows(), .to_rows = rows}))
      return;
  with_storage(to, [&](auto storage) { copy_as(storage, storage, from, rows, to); });
}

Tensor gather_rows(const Device& device, const Tensor& from, const Tensor& rows) {
  Tensor to = device.empty(rows.size(), from.columns(), from.type());
  const Timed timed("copy", moves(to, to));
  if constexpr (on_gpu)
    if (cuda::copy_rows(device, {.from = from, .to = to, .count = to.rows(), .from_rows = rows}))
      return to;
  with_storage(to, [&](auto storage) { gather_rows_as(storage, from, rows, to); });
  return to;
}

void move_rows(const Device& device, const Tensor& moves, const Tensor& x) {
  const Timed timed("moving cached rows", {});
  if constexpr (on_gpu) {
    const Tensor sources = moves.column_range(0, 1), targets = moves.column_range(1, 1);
    if (cuda::copy_rows(device, {x, x, moves.rows(), sources, targets})) return;
  }
  with_storage(x, [&](auto storage) { move_rows_as(storage, moves, x); });
}

void add_bias(const Device& /*device*/, const Tensor& bias, const Tensor& x) {
  with_storage(x, [&](auto storage) { add_bias_as(storage, bias, x); });
}

void add_column_sums(const Device& device, const Tensor& x, const Tensor& total) {
  const Timed timed("bias gradients", moves(x, total, total));
  if constexpr (on_gpu)
    if (cuda::add_column_sums(device, x, total)) return;
  with_storage(x, [&](auto storage) { add_column_sums_as(storage, device, x, total); });
}

}  // namespace proa
