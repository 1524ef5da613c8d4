// Elementwise updates over lists of tensors, as the optimisers need them.
#pragma once

#include <utility>
#include <vector>

#include "kernels/portable/element_task.hpp"
#include "kernels/portable/loops.hpp"
#ifdef __CUDACC__
#include "kernels/cuda/element_rules.cuh"
#endif

namespace proa::portable {

template <class T, class Rule>
struct ApplyRule {
  ElementTask<Rule> task;

  KOKKOS_INLINE_FUNCTION void operator()(Index i) const {
    apply(i, std::make_index_sequence<Rule::arrays>{});
  }

  template <std::size_t... Array>
  KOKKOS_INLINE_FUNCTION void apply(Index i, std::index_sequence<Array...> /*arrays*/) const {
    float values[] = {task.arrays[Array][i]...};
    task.rule(values[Array]...);
    ((is_written<Rule>(Array) ? void(task.arrays[Array][i] = values[Array]) : void()), ...);
    if constexpr (sizeof(T) == 2) static_cast<T*>(task.cast_copy)[i] = values[0];
  }
};

template <class Rule>
void apply_rules([[maybe_unused]] const Device& device, const char* name,
                 const std::vector<ElementTask<Rule>>& tasks) {
  double bytes = 0;
  for (const ElementTask<Rule>& task : tasks) bytes += task.moved_bytes();
  const Timed timed(name, {Activity::computing, 0, bytes});
#ifdef __CUDACC__
  if (cuda::apply_rules(device, name, tasks)) return;
#endif
  for (const ElementTask<Rule>& task : tasks) {
    if constexpr (Rule::may_cast) {
      if (task.cast_type == DType::bf16)
        for_each_element(name, task.size, ApplyRule<Bf16, Rule>{task});
      if (task.cast_type == DType::f16)
        for_each_element(name, task.size, ApplyRule<F16, Rule>{task});
    }
    if constexpr (Rule::written != 0)
      if (!task.cast_copy) for_each_element(name, task.size, ApplyRule<float, Rule>{task});
  }
}

}  // namespace proa::portable
