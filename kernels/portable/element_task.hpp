// One tensor's share of an elementwise update, as the portable kernel and its CUDA twin see it.
//
// A `Rule` says what happens at one index. It takes a float from each of `Rule::arrays` tensors,
// and bit i of `Rule::written` says that its i-th argument is stored back. If `Rule::may_cast`, the
// first argument can also be stored into a 16-bit copy.
#pragma once

#include <array>

#include "kernels/portable/storage.hpp"

namespace proa::portable {

template <class Rule>
PROA_INLINE constexpr bool is_written(std::size_t array) {
  return (Rule::written >> array & 1U) != 0;
}

template <class Rule>
struct ElementTask {
  ElementTask(const Rule& at_each_index, const std::array<Tensor, Rule::arrays>& tensors,
              const Tensor& cast = {})
      : rule(at_each_index),
        size(tensors[0].size()),
        cast_copy(cast.device_address()),
        cast_type(cast.type()) {
    for (std::size_t i = 0; i < tensors.size(); ++i) {
      require(
          tensors[i].type() == DType::f32 && tensors[i].contiguous() && tensors[i].size() == size,
          "an update's tensors are contiguous fp32 of one size");
      arrays[i] = static_cast<float*>(tensors[i].device_address());
    }
  }

  double moved_bytes() const {
    Index per_index = cast_copy ? 2 : 0;
    for (int i = 0; i < Rule::arrays; ++i) per_index += is_written<Rule>(i) ? 8 : 4;
    return static_cast<double>(size * per_index);
  }

  Rule rule;
  float* arrays[Rule::arrays];
  Index size;
  /// Null if there is none.
  void* cast_copy;
  DType cast_type;
};

}  // namespace proa::portable
