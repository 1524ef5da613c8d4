#include "kernels/ops/embedding.hpp"

#include "kernels/ops/cuda_twins.hpp"
#include "kernels/portable/loops.hpp"

namespace proa {

using namespace portable;

namespace {

template <class T>
void add_rows_of(const Tensor& table, Index first_id, const Lookup& lookup, const Tensor& x) {
  const Matrix<T> rows(table);
  const Floats sums(x);
  const Integers ids(lookup.ids);
  const Index held = table.rows(), width = table.columns();
  for_each_row(
      "add_table_rows", x.rows(), KOKKOS_LAMBDA(const Row& token) {
        const Index row = ids[token.index] - first_id;
        if (row < 0 || row >= held) return;
        token.each(width, [&](int c) { sums(token.index, c) += rows(row, c); });
      });
}

}  // namespace

void add_embedding_rows(const Device& device, const Tensor& table, Index first_id,
                        const Lookup& lookup, const Tensor& x) {
  const Timed timed("embedding", moves(x, x, x));
  if constexpr (on_gpu)
    if (cuda::add_embedding_rows(device, table, first_id, lookup, x)) return;
  with_storage(table,
               [&](auto storage) { add_rows_of<decltype(storage)>(table, first_id, lookup, x); });
}

void add_embedding_rows_backward(const Device& device, const Tensor& dx, Index first_id,
                                 const Lookup& lookup, const Tensor& d_table) {
  const Timed timed("embedding", moves(dx, dx, dx));
  if constexpr (on_gpu)
    if (cuda::add_embedding_rows_backward(device, dx, first_id, lookup, d_table)) return;
  const Floats arriving(dx), sums(d_table);
  const Integers ids(lookup.ids), order(lookup.order);
  const Index held = d_table.rows(), width = d_table.columns(), tokens = dx.rows();
  // A common token makes one long run, so its columns are shared out.
  constexpr Index strip = on_gpu ? 32 : 256;
  const Index strips = divide_up(width, strip);
  for_each_row(
      "add_table_rows_backward", tokens * strips, KOKKOS_LAMBDA(const Row& part) {
        const Index place = part.index / strips, first = part.index % strips * strip;
        const Index id = ids[order[place]], row = id - first_id;
        const bool leads_its_run = place == 0 || ids[order[place - 1]] != id;
        if (!leads_its_run || row < 0 || row >= held) return;
        for (Index next = place; next < tokens && ids[order[next]] == id; ++next) {
          const Index token = order[next];
          part.each(smaller(strip, width - first),
                    [&](int c) { sums(row, first + c) += arriving(token, first + c); });
        }
      });
}

}  // namespace proa
