#include "kernels/runtime/pool.hpp"

#include <algorithm>
#include <utility>

#include "kernels/runtime/backend.hpp"

namespace proa {

Pool::~Pool() { release_spares(); }

void Pool::release_spares() {
  for (auto& spare : spare_)
    for (Allocation* allocation : std::exchange(spare, {})) release(allocation);
}

Allocation* Pool::take(Index bytes) {
  const auto capacity = [](int size_class) {
    return Index{classes_per_doubling + size_class % classes_per_doubling}
           << (6 + size_class / classes_per_doubling);
  };
  int wanted = 0;
  while (capacity(wanted + classes_per_doubling) < bytes) wanted += classes_per_doubling;
  while (capacity(wanted) < bytes) ++wanted;

  // Token counts vary from batch to batch, so a somewhat larger block will do.
  for (int size_class = wanted; size_class < wanted + classes_per_doubling; ++size_class) {
    auto& spare = spare_.at(size_class);
    if (spare.empty()) continue;
    Allocation* allocation = spare.back();
    spare.pop_back();
    allocation->references = 1;
    return allocation;
  }
  Allocation* allocation = take_exact(capacity(wanted));
  allocation->size_class = wanted;
  return allocation;
}

Allocation* Pool::take_exact(Index bytes) {
  std::byte* data = backend::allocate(std::max<Index>(bytes, 1));
  if (!data) {
    release_spares();
    data = backend::allocate(std::max<Index>(bytes, 1));
  }
  if (!data) throw OutOfMemory(bytes, use_.held_bytes);
  use_.held_bytes += bytes;
  use_.peak_bytes = std::max(use_.peak_bytes, use_.held_bytes);
  ++use_.allocations;
  return new Allocation{
      .pool = this, .data = data, .bytes = bytes, .size_class = -1, .references = 1};
}

void Pool::give_back(Allocation* allocation) {
  if (allocation->size_class < 0)
    release(allocation);
  else
    spare_.at(allocation->size_class).push_back(allocation);
}

void Pool::release(Allocation* allocation) {
  use_.held_bytes -= allocation->bytes;
  backend::release(allocation->data);
  delete allocation;
}

}  // namespace proa
