// The loop shapes that all portable kernels use. A kernel is written once against `Row`: a warp
// shares a row on a GPU, and vector lanes do on a CPU. No sum depends on the thread count.
#pragma once

#include <Kokkos_Core.hpp>

#include "kernels/cpu/host_row.hpp"
#include "kernels/cpu/vector_level.hpp"
#include "kernels/portable/functions.hpp"
#include "kernels/portable/storage.hpp"
#include "kernels/runtime/backend.hpp"
#include "kernels/runtime/device.hpp"
#include "kernels/runtime/profile.hpp"

namespace proa::portable {

using Space = Kokkos::DefaultExecutionSpace;

#ifdef KOKKOS_ENABLE_CUDA

constexpr bool on_gpu = true;
using Teams = Kokkos::TeamPolicy<Space>;

/// The interface of `cpu::HostRow`, over the lanes of a warp.
struct Row {
  Index index;
  const Teams::member_type& team;

  template <class Body>
  KOKKOS_INLINE_FUNCTION void each(Index count, const Body& body) const {
    Kokkos::parallel_for(Kokkos::ThreadVectorRange(team, static_cast<int>(count)), body);
  }

  // A lane reads for eight columns before it writes any, or it would wait on each read in turn.
  template <class T, class Value>
  KOKKOS_INLINE_FUNCTION void write(T* out, Index count, const Value& value) const {
    constexpr int batch = 8;
    const auto columns = static_cast<int>(count);
    each(32, [&](int first) {
      for (; first + 32 * (batch - 1) < columns; first += 32 * batch) {
        float values[batch];
#pragma unroll
        for (int i = 0; i < batch; ++i) values[i] = value(first + 32 * i);
#pragma unroll
        for (int i = 0; i < batch; ++i) out[first + 32 * i] = values[i];
      }
      for (; first < columns; first += 32) out[first] = value(first);
    });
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
  backend::check_launch(label);  // Kokkos looks only in a debug build
}

#else

constexpr bool on_gpu = false;
using Row = cpu::HostRow;

template <class Body>
void for_each_row(const char* label, Index rows, const Body& body) {
  const Index parts = smaller(rows, Space().concurrency());
  const auto work = [&](Index part) {
    const Index first = rows * part / parts;
    const Index end = rows * (part + 1) / parts;
    cpu::vectorized([body, first, end](auto /*lanes*/) {
      for (Index index = first; index < end; ++index) body(Row{index});
    });
  };
  if (parts == 1) return work(0);
  Kokkos::parallel_for(label, Kokkos::RangePolicy<Space>(0, parts), work);
}

#endif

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
  if constexpr (on_gpu) {
    Kokkos::parallel_for(label, Kokkos::RangePolicy<Space, Kokkos::IndexType<Index>>(0, count),
                         body);
    backend::check_launch(label);
  } else {
    for_each_row(label, divide_up(count, ElementsAsRows<Body>::width),
                 ElementsAsRows<Body>{count, body});
  }
}

}  // namespace proa::portable
