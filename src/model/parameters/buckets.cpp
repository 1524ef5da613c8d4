#include "model/parameters/buckets.hpp"

#include <algorithm>

namespace proa::model {

std::vector<Bucket> fill_buckets(std::vector<HeldBuffer> held, double most_bytes) {
  std::erase_if(held, [](const HeldBuffer& one) { return !one.buffer->is_large(); });
  std::ranges::stable_sort(held, {}, &HeldBuffer::first_block);
  std::vector<Bucket> buckets;
  double filled = 0;
  for (const HeldBuffer& next : held) {
    const auto bytes = static_cast<double>(next.buffer->slice_size() * bytes_of(DType::f32));
    const auto goes_with = [&](const HeldBuffer& other) {
      return other.chunk == next.chunk &&
             other.buffer->is_layer_weight == next.buffer->is_layer_weight;
    };
    if (buckets.empty() || filled + bytes > most_bytes || !goes_with(buckets.back().front())) {
      buckets.emplace_back();
      filled = 0;
    }
    buckets.back().push_back(next);
    filled += bytes;
  }
  return buckets;
}

std::vector<Tensor> split_into_parts(const ParameterBuffer& buffer, const Tensor& tensor,
                                     Range rows) {
  std::vector<Tensor> parts;
  Index start = 0;
  for (const Parameter& part : buffer.parts) {
    const parallel::ShardedTensor& slice = part.weight;
    if (slice.vector) {
      parts.push_back(tensor.carve(start, 1, slice.columns.count));
      start += slice.columns.count;
    } else {
      const Range common = overlap(rows, {start, slice.rows.count});
      parts.push_back(rows_of(tensor, {common.first - rows.first, common.count}));
      start += slice.rows.count;
    }
  }
  return parts;
}

}  // namespace proa::model
