#include "checkpoint/checkpoint_format.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "kernels/cpu/vector_level.hpp"
#include "kernels/runtime/hash.hpp"

namespace proa::checkpoint::format {
namespace {

template <class Word>
std::uint64_t sum_words(const DatasetInfo& dataset, const Slab& slab, const void* data) {
  const Index words = bytes_of(dataset.type) / Index{sizeof(Word)};
  std::uint64_t sum = 0;
  cpu::vectorized([&](auto /*lanes*/) {
    std::uint64_t total = 0;
    const Index count = slab.columns.count * words;
    for (Index row = 0; row < slab.rows.count; ++row) {
      const Index first =
          ((slab.rows.first + row) * dataset.columns() + slab.columns.first) * words;
      const std::byte* start = static_cast<const std::byte*>(data) + row * count * sizeof(Word);
      // This is `derive(bits, first + i)`, with its first multiplication turned into a running sum.
      constexpr std::uint64_t stride = 0x9E3779B97F4A7C15ULL;
      std::uint64_t salt = (first + 1) * stride;
      for (Index i = 0; i < count; ++i, salt += stride) {
        Word bits = 0;
        std::memcpy(&bits, start + i * sizeof bits, sizeof bits);
        total += scramble(bits + salt);
      }
    }
    sum = total;
  });
  return sum;
}

}  // namespace

std::uint64_t checksum(const DatasetInfo& dataset, const Slab& slab, const void* data) {
  if (dataset.type == Stored::floats) return sum_words<std::uint32_t>(dataset, slab, data);
  if (dataset.type == Stored::bytes) return sum_words<std::uint8_t>(dataset, slab, data);
  return sum_words<std::uint64_t>(dataset, slab, data);
}

std::uint64_t checksum(Index first, std::span<const float> values) {
  const Range columns{first, std::ssize(values)};
  return checksum({.shape = {columns.end()}}, {{0, 1}, columns}, values.data());
}

bool all_finite(std::span<const float> values) {
  // Counting, unlike searching, lets the compiler vectorise the loop.
  unsigned faults = 0;
  cpu::vectorized([&](auto /*lanes*/) {
    unsigned count = 0;
    for (const float value : values) count += std::isfinite(value) ? 0 : 1;
    faults = count;
  });
  return faults == 0;
}

std::vector<Slab> bands_of(const Slab& slab) {
  constexpr Index most_elements = Index{1} << 20;
  const Index height = std::max<Index>(most_elements / std::max<Index>(slab.columns.count, 1), 1);
  std::vector<Slab> bands;
  for (Index first = slab.rows.first; first < slab.rows.end(); first += height)
    bands.push_back({{first, std::min(height, slab.rows.end() - first)}, slab.columns});
  return bands;
}

}  // namespace proa::checkpoint::format
