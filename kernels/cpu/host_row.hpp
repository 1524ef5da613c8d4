#pragma once

#include "kernels/portable/functions.hpp"

namespace proa::cpu {

/// One row of a kernel, whose columns go to vector lanes.
struct HostRow {
  Index index = 0;

  /// Calls `body(column)` for each column. The calls must be independent.
  template <class Body>
  void each(Index count, const Body& body) const {
    const auto columns = static_cast<int>(count);
#pragma omp simd
    for (int column = 0; column < columns; ++column) body(column);
  }

  /// out[column] = value(column).
  template <class T, class Value>
  void write(T* out, Index count, const Value& value) const {
    each(count, [&](int column) { out[column] = value(column); });
  }

  /// `each` for a multiple of sixteen columns, which spares short rows the code for a remainder.
  template <class Body>
  void each_line(Index count, const Body& body) const {
    for (int first = 0; first < count; first += 16) each(16, [&](int lane) { body(first + lane); });
  }

  template <class Term>
  float sum(Index count, const Term& term) const {
    return reduce(count, 0.0F, term, [](float a, float b) { return a + b; });
  }

  template <class Term>
  float max(Index count, const Term& term) const {
    return reduce(count, portable::lowest, term,
                  [](float a, float b) { return portable::larger(a, b); });
  }

  /// For what only one lane may write.
  template <class Body>
  void once(const Body& body) const {
    body();
  }

 private:
  // Sixteen running results at every vector level, so the order of a sum is always the same.
  template <class Term, class Join>
  float reduce(Index count, float identity, const Term& term, const Join& join) const {
    constexpr int width = 16;
    float parts[width];
    each(width, [&](int lane) { parts[lane] = identity; });
    int first = 0;
    for (; first + width <= count; first += width)
      each(width, [&](int lane) { parts[lane] = join(parts[lane], term(first + lane)); });
    each(8, [&](int lane) { parts[lane] = join(parts[lane], parts[lane + 8]); });
    each(4, [&](int lane) { parts[lane] = join(parts[lane], parts[lane + 4]); });
    float result = join(join(parts[0], parts[2]), join(parts[1], parts[3]));
    for (; first < count; ++first) result = join(result, term(first));
    return result;
  }
};

}  // namespace proa::cpu
