#pragma once

#include <array>
#include <cstddef>
#include <new>
#include <vector>

#include "kernels/runtime/tensor.hpp"

namespace proa {

class Pool;

/// A reference-counted piece of device memory.
struct Allocation {
  Pool* pool = nullptr;
  std::byte* data = nullptr;
  Index bytes = 0;
  int size_class = -1;  // negative: of exact size, and not kept for reuse
  int references = 0;
};

struct MemoryUse {
  Index held_bytes = 0;
  Index peak_bytes = 0;
  /// The number of calls to the system's allocator. A step in the steady state adds none.
  Index allocations = 0;
};

struct OutOfMemory : std::bad_alloc {
  OutOfMemory(Index wanted, Index held) : wanted_bytes(wanted), held_bytes(held) {}

  Index wanted_bytes, held_bytes;
};

/// A caching allocator, which rounds requests up to size classes and keeps freed memory for reuse.
/// Only one thread may use it. All kernels run in order on one stream, so memory may be handed out
/// again while the last kernel that uses it is still queued.
class Pool {
 public:
  Pool() = default;
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  ~Pool();

  Allocation* take(Index bytes);
  Allocation* take_exact(Index bytes);
  void give_back(Allocation* allocation);
  const MemoryUse& use() const { return use_; }

 private:
  static constexpr int classes_per_doubling = 4;

  void release(Allocation* allocation);
  void release_spares();

  std::array<std::vector<Allocation*>, std::size_t{48} * classes_per_doubling> spare_;
  MemoryUse use_;
};

}  // namespace proa
