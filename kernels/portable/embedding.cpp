#include "kernels/embedding.hpp"

#include "kernels/portable/loops.hpp"

namespace proa {

using namespace portable;

void add_table_rows(const Device& /*device*/, const Tensor& table, Index first_id,
                    const Lookup& lookup, const Tensor& x) {
  const Timed timed("embedding", moves(x, x, x));
  const Floats rows(table), sums(x);
  const Integers ids(lookup.ids);
  const Index held = table.rows(), width = table.columns();
  for_each_row(
      "add_table_rows", x.rows(), KOKKOS_LAMBDA(const Row& token) {
        const Index row = ids[token.index] - first_id;
        if (row < 0 || row >= held) return;
        token.each(width, [&](int c) { sums(token.index, c) += rows(row, c); });
      });
}

void add_table_rows_backward(const Device& /*device*/, const Tensor& dx, Index first_id,
                             const Lookup& lookup, const Tensor& d_table) {
  const Timed timed("embedding", moves(dx, dx, dx));
  const Floats arriving(dx), sums(d_table);
  const Integers ids(lookup.ids), order(lookup.order);
  const Index held = d_table.rows(), width = d_table.columns(), tokens = dx.rows();
  for_each_row(
      "add_table_rows_backward", tokens, KOKKOS_LAMBDA(const Row& place) {
        const Index id = ids[order[place.index]], row = id - first_id;
        const bool leads_its_run = place.index == 0 || ids[order[place.index - 1]] != id;
        if (!leads_its_run || row < 0 || row >= held) return;
        for (Index next = place.index; next < tokens && ids[order[next]] == id; ++next) {
          const Index token = order[next];
          place.each(width, [&](int c) { sums(row, c) += arriving(token, c); });
        }
      });
}

}  // namespace proa
