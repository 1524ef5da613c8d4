#include "kernels/ops/top_k.hpp"

#include <algorithm>

#include "kernels/ops/cuda_twins.hpp"
#include "kernels/portable/logit_summaries.hpp"
#include "kernels/portable/loops.hpp"

namespace proa {

using namespace portable;

namespace {

/// The peak of each chunk is kept, so that a further candidate costs one chunk and not the row.
constexpr Index chunk_width = 256;

/// The first place of the largest value; negative if there is none above `lowest`.
KOKKOS_INLINE_FUNCTION Index place_of_peak(const Row& row, const float* values, Index count) {
  const float peak = row.max(count, [&](int c) { return values[c]; });
  const float negated =
      row.max(count, [&](int c) { return values[c] == peak ? -static_cast<float>(c) : lowest; });
  return peak > lowest && negated > lowest ? static_cast<Index>(-negated) : -1;
}

void summarise(const Device& device, const Tensor& logits, Index usable, Index first_column,
               const Tensor& summaries) {
  if constexpr (on_gpu)
    if (cuda::summarise_candidates(device, logits, usable, first_column, summaries)) return;
  const Index columns = logits.columns(), chunks = divide_up(usable, chunk_width),
              slots = summaries.columns();
  const Tensor chunk_peaks = device.empty(logits.rows(), chunks + 1);
  const Floats values(logits), peaks(chunk_peaks), own(summaries);
  for_each_row(
      "top_k", logits.rows(), KOKKOS_LAMBDA(const Row& row) {
        const Index r = row.index;
        const auto width_of = [&](Index chunk) {
          return smaller(chunk_width, usable - chunk * chunk_width);
        };
        const auto measure = [&](Index chunk) {
          const float* start = &values(r, chunk * chunk_width);
          const float peak = row.max(width_of(chunk), [&](int c) { return start[c]; });
          row.once([&] { peaks(r, chunk) = peak; });
          return peak;
        };
        float peak = row.max(columns - usable, [&](int c) { return values(r, usable + c); });
        for (Index chunk = 0; chunk < chunks; ++chunk) peak = larger(peak, measure(chunk));
        const float sum = row.sum(columns, [&](int c) { return exponential(values(r, c) - peak); });
        row.once([&] {
          own(r, peak_slot) = peak;
          own(r, sum_slot) = sum;
        });
        for (Index slot = first_candidate_slot; slot < slots; slot += 2) {
          const Index chunk = place_of_peak(row, &peaks(r, 0), chunks);
          const Index place =
              chunk < 0 ? -1 : place_of_peak(row, &values(r, chunk * chunk_width), width_of(chunk));
          const Index column = chunk * chunk_width + place;
          row.once([&] {
            own(r, slot) = place < 0 ? lowest : values(r, column);
            own(r, slot + 1) = place < 0 ? -1 : static_cast<float>(first_column + column);
            if (place >= 0) values(r, column) = lowest;
          });
          if (place >= 0) measure(chunk);
        }
      });
}

void merge_summaries(const float* summaries, Index shards, Index count,
                     std::vector<Candidate>& merged) {
  const Index slots = first_candidate_slot + 2 * count;
  const float* end = summaries + shards * slots;
  float peak = lowest, sum = 0;
  for (const float* own = summaries; own < end; own += slots) peak = std::max(peak, own[peak_slot]);
  std::vector<std::pair<float, float>> negated;
  for (const float* own = summaries; own < end; own += slots) {
    sum += own[sum_slot] * std::exp(own[peak_slot] - peak);
    for (Index slot = first_candidate_slot; slot < slots; slot += 2)
      negated.emplace_back(-own[slot], own[slot + 1]);
  }
  std::sort(negated.begin(), negated.end());
  for (Index i = 0; i < count; ++i)
    merged.push_back(
        {static_cast<std::int32_t>(negated[i].second), -negated[i].first - peak - std::log(sum)});
}

}  // namespace

std::vector<Candidate> top_k(const Device& device, const Tensor& logits, Index limit, Index count,
                             const Shards& shards) {
  const Timed timed("likeliest tokens", moves(logits));
  require(limit <= Index{1} << 24, "token ids are exact in fp32");
  const Index slots = first_candidate_slot + 2 * count;
  const Tensor summaries = device.zeros(logits.rows(), shards.count * slots);
  summarise(device, logits, std::clamp<Index>(limit - shards.first_column, 0, logits.columns()),
            shards.first_column, summaries.column_range(shards.index * slots, slots));
  if (shards.count > 1) shards.sum(summaries);

  const std::vector<float> all = device.download(summaries);
  std::vector<Candidate> candidates;
  for (Index r = 0; r < logits.rows(); ++r)
    merge_summaries(&all[r * summaries.columns()], shards.count, count, candidates);
  return candidates;
}

std::vector<float> whole_rows(const Device& device, const Tensor& logits, const Shards& shards) {
  if (shards.count == 1) return device.download(logits);
  const Tensor whole = device.zeros(logits.rows(), shards.whole_columns);
  copy(device, logits, whole.column_range(shards.first_column, logits.columns()));
  shards.sum(whole);
  return device.download(whole);
}

}  // namespace proa
