// One binary serves every x86 node: hot loops are compiled for each vector level, and the best
// that the processor has is picked when they run.
#pragma once

#include <type_traits>

namespace proa::cpu {

enum class VectorLevel { baseline, avx2, avx512 };

VectorLevel vector_level();
/// Uses no more than `highest` from now on, so that tests reach the narrower code.
void limit_vector_level(VectorLevel highest);
const char* name_of(VectorLevel level);

/// The number of floats in a vector register, as a type.
template <int Count>
using Lanes = std::integral_constant<int, Count>;

#if defined(__x86_64__) && !defined(__CUDACC__)
// `flatten` inlines the whole body, which is what compiles it for the wrapper's level.
template <class Body>
[[gnu::target("avx512f,avx512vl,avx512dq,avx512bw,fma"), gnu::flatten]] void with_avx512(
    Body body) {
  body(Lanes<16>{});
}

template <class Body>
[[gnu::target("avx2,fma"), gnu::flatten]] void with_avx2(Body body) {
  body(Lanes<8>{});
}
#endif

template <class Body>
[[gnu::flatten]] void with_baseline(Body body) {
  body(Lanes<4>{});
}

/// Calls `body(Lanes<N>{})`, compiled for the best vector level.
template <class Body>
void vectorized(const Body& body) {
#if defined(__x86_64__) && !defined(__CUDACC__)
  if (vector_level() == VectorLevel::avx512) return with_avx512(body);
  if (vector_level() == VectorLevel::avx2) return with_avx2(body);
#endif
  with_baseline(body);
}

}  // namespace proa::cpu
