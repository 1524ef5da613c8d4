// The counter-based generator: every random number is a hash of a key and a logical coordinate.
// Checkpoint checksums and the repeatability of old runs depend on these exact functions.
#pragma once

#include <cstdint>
#include <string_view>

#ifdef __CUDACC__
#define PROA_INLINE __host__ __device__ inline
#else
#define PROA_INLINE inline
#endif

namespace proa {

/// SplitMix64's finaliser: a bijection in which every input bit reaches every output bit.
PROA_INLINE std::uint64_t scramble(std::uint64_t x) {
  x = (x ^ (x >> 30U)) * 0xBF58476D1CE4E5B9ULL;
  x = (x ^ (x >> 27U)) * 0x94D049BB133111EBULL;
  return x ^ (x >> 31U);
}

/// Hashes `key` and `counter` into 64 bits, which serve either as random bits or as a new key.
PROA_INLINE std::uint64_t derive(std::uint64_t key, std::uint64_t counter) {
  return scramble(key + (counter + 1) * 0x9E3779B97F4A7C15ULL);
}

inline std::uint64_t derive(std::uint64_t key, std::string_view name) {
  for (const char letter : name) key = derive(key, static_cast<unsigned char>(letter));
  return derive(key, name.size());
}

/// Returns 32 random bits using only 32-bit arithmetic, which is fast on vector units and GPUs.
PROA_INLINE std::uint32_t random_bits(std::uint64_t key, std::uint32_t counter) {
  std::uint32_t x = counter * 0x9E3779B9U + static_cast<std::uint32_t>(key);
  x = (x ^ (x >> 16U)) * 0x7FEB352DU + static_cast<std::uint32_t>(key >> 32U);
  x = (x ^ (x >> 15U)) * 0x846CA68BU;
  return x ^ (x >> 16U);
}

}  // namespace proa
