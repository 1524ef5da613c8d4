// The loop shapes that all portable kernels use. A kernel is written once against `Row`: a warp
// shares a row on a GPU, and vector lanes do on a CPU. No sum depends on the thread count.
#pragma once

#include <Kokkos_Core.hpp>

#include "kernels/cpu/host_row.hpp"
#include "kernels/cpu/vector_level.hpp"
#include "kernels/device.hpp"
#include "kernels/portable/functions.hpp"
#include "kernels/portable/storage.hpp"
#include "kernels/profile.hpp"

namespace proa::portable {

using Space = Kokkos::DefaultExecutionSpace;

#ifdef KOKKOS_ENABLE_CUDA

using Teams = Kokkos::TeamPolicy<Space>;

/// The interface of `cpu::HostRow`, over the lanes of a warp.
struct Row {
  Index index;
  const Teams::member_type& team;

  template <class Body>
  KOKKOS_INLINE_FUNCTION void each(Index count, const Body& body) const {
    Kokkos::parallel_for(Kokkos::ThreadVectorRange(team, static_cast<int>(count)), body);
  }

  template <class Term>
  KOKKOS_INLINE_FUNCTION float sum(Index count, const Term& term) const {
    float result = 0;
    Kokkos::parallel_reduce(
        Kokkos::ThreadVectorRange(team, static_cast<int>(count)),
        [&](int column, float& part) { part += term(column); }, result);
    return result;
  }

  template <class Term>
  KOKKOS_INLINE_FUNCTION float max(Index count, const Term& term) const {
    float result = lowest;
    Kokkos::parallel_reduce(
        Kokkos::ThreadVectorRange(team, static_cast<int>(count)),
        [&](int column, float& part) { part = larger(part, term(column)); },
        Kokkos::Max<float>(result));
    return result;
  }

  template <class Body>
  KOKKOS_INLINE_FUNCTION void once(const Body& body) const {
    Kokkos::single(Kokkos::PerThread(team), body);
  }
};

template <class Body>
struct WarpPerRow {
  static constexpr int rows_per_team = 4;
  Index rows;
  Body body;

  KOKKOS_INLINE_FUNCTION void operator()(const Teams::member_type& team) const {
    const Index index = Index{team.league_rank()} * rows_per_team + team.team_rank();
    if (index < rows) body(Row{index, team});
  }
};

template <class Body>
void for_each_row(const char* label, Index rows, const Body& body) {
  constexpr int per_team = WarpPerRow<Body>::rows_per_team;
  if (rows == 0) return;
  const auto teams = static_cast<int>((rows + per_team - 1) / per_team);
  Kokkos::parallel_for(label, Teams(teams, per_team, 32), WarpPerRow<Body>{rows, body});
}

#else

using Row = cpu::HostRow;

template <class Body>
void for_each_row(const char* label, Index rows, const Body& body) {
  const Index parts = smaller(rows, Space().concurrency());
  Kokkos::parallel_for(label, Kokkos::RangePolicy<Space>(0, parts), [&](Index part) {
    const Index first = rows * part / parts;
    const Index end = rows * (part + 1) / parts;
    cpu::vectorized([body, first, end](auto /*lanes*/) {
      for (Index index = first; index < end; ++index) body(Row{index});
    });
  });
}

#endif

constexpr Index pieces(Index count, Index piece) { return (count + piece - 1) / piece; }

template <class Body>
struct ElementsAsRows {
  static constexpr Index width = 2048;
  Index count;
  Body body;

  KOKKOS_INLINE_FUNCTION void operator()(const Row& row) const {
    const Index first = row.index * width;
    row.each(smaller(width, count - first), [&](int column) { body(first + column); });
  }
};

/// Calls `body(i)` for each i below `count`.
template <class Body>
void for_each_element(const char* label, Index count, const Body& body) {
  for_each_row(label, pieces(count, ElementsAsRows<Body>::width),
               ElementsAsRows<Body>{count, body});
}

template <class Term>
struct BandSums {
  static constexpr Index height = 32;
  Index rows;
  Index columns;
  Floats sums;
  Term term;

  KOKKOS_INLINE_FUNCTION void operator()(const Row& band) const {
    band.each(columns, [&](int column) { sums(band.index, column) = 0; });
    const Index end = smaller(rows, (band.index + 1) * height);
    for (Index row = band.index * height; row < end; ++row)
      band.each(columns, [&](int column) { sums(band.index, column) += term(row, column); });
  }
};

/// total[c] += the sum over rows of `bands`, in order.
void add_bands(const Tensor& bands, const Tensor& total);

/// total[c] += the sum of `term(r, c)` over r below `rows`, without atomics.
template <class Term>
void add_down_columns(const Device& device, const char* label, Index rows, const Tensor& total,
                      const Term& term) {
  const Tensor bands = device.empty(pieces(rows, BandSums<Term>::height), total.size());
  for_each_row(label, bands.rows(), BandSums<Term>{rows, total.size(), Floats(bands), term});
  add_bands(bands, total);
}

}  // namespace proa::portable
