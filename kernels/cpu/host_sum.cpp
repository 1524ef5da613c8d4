#include "kernels/ops/host_sum.hpp"

#include "kernels/cpu/vector_level.hpp"
#include "kernels/portable/storage.hpp"

namespace proa {
namespace {

template <class T>
void add_as(const void* addend, void* total, Index count) {
  const auto* from = static_cast<const T*>(addend);
  auto* to = static_cast<T*>(total);
  cpu::vectorized([=](auto /*lanes*/) {
    for (Index i = 0; i < count; ++i)
      to[i] = static_cast<float>(to[i]) + static_cast<float>(from[i]);
  });
}

}  // namespace

void add_on_host(DType type, const void* addend, void* total, Index count) {
  if (type == DType::bf16) return add_as<portable::Bf16>(addend, total, count);
  if (type == DType::f16) return add_as<portable::F16>(addend, total, count);
  add_as<float>(addend, total, count);
}

}  // namespace proa
