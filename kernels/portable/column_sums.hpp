// Sums down columns without atomics: first over bands of rows, then over the bands.
#pragma once

#include "kernels/portable/loops.hpp"

namespace proa::portable {

constexpr Index band_height = 32;

/// A band's sums grow in memory, a row at a time, which suits vector lanes.
template <class Term>
struct BandByRows {
  Index rows, columns;
  Floats sums;
  Term term;

  KOKKOS_INLINE_FUNCTION void operator()(const Row& band) const {
    band.each(columns, [&](int column) { sums(band.index, column) = 0; });
    const Index end = smaller(rows, (band.index + 1) * band_height);
    for (Index row = band.index * band_height; row < end; ++row)
      band.each(columns, [&](int column) { sums(band.index, column) += term(row, column); });
  }
};

/// Each sum grows in a register of its own thread, which suits a GPU.
template <class Term>
struct BandByColumns {
  Index rows, columns;
  Floats sums;
  Term term;

  KOKKOS_INLINE_FUNCTION void operator()(Index place) const {
    const Index first = place / columns * band_height, end = smaller(rows, first + band_height);
    float sum = 0;
    for (Index row = first; row < end; ++row) sum += term(row, static_cast<int>(place % columns));
    sums[place] = sum;
  }
};

/// total[c] += the sum over rows of `bands`.
void add_bands(const Tensor& bands, const Tensor& total);

/// total[c] += the sum of `term(r, c)` over r below `rows`.
template <class Term>
void add_down_columns(const Device& device, const char* label, Index rows, const Tensor& total,
                      const Term& term) {
  const Index columns = total.size();
  const Tensor bands = device.empty(divide_up(rows, band_height), columns);
  if constexpr (on_gpu)
    for_each_element(label, bands.size(), BandByColumns<Term>{rows, columns, Floats(bands), term});
  else
    for_each_row(label, bands.rows(), BandByRows<Term>{rows, columns, Floats(bands), term});
  add_bands(bands, total);
}

}  // namespace proa::portable
