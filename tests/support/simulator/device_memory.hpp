// The GPU's global memory. Its addresses are not mapped on the host, and the bytes behind them are
// reached only through a `DeviceOperation`, which checks every access.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "support/simulator/streams.hpp"

namespace proa::simulator {

using Address = std::uint64_t;

inline Address address_of(const void* pointer) { return reinterpret_cast<Address>(pointer); }

constexpr std::size_t device_capacity = std::size_t{80} << 30U;

/// Returns null if the GPU is full.
void* allocate_on_device(std::size_t bytes);
void free_on_device(const void* start);
std::size_t free_device_bytes();
bool is_on_device(const void* pointer);

/// Pinned host memory. Kernels may write to it too, as Kokkos 4 does when it starts.
void* allocate_pinned(std::size_t bytes);
/// Frees the pages behind either kind of memory.
void unmap_allocation(const void* start);

/// proa's memory pool lends one allocation to many tensors in turn. This makes only the first
/// `bytes` accessible, and forgets what the last tensor left there.
void lend_to_tensor(const void* start, std::size_t bytes);

enum class Use { read, write };

struct Allocation;

/// A kernel, copy or library call, from when it starts on its stream until it ends.
class DeviceOperation {
 public:
  DeviceOperation(cudaStream_t stream, const std::string& name);
  DeviceOperation(const DeviceOperation&) = delete;
  DeviceOperation& operator=(const DeviceOperation&) = delete;
  ~DeviceOperation();

  /// Where the host finds these bytes. It is a fault if they lie outside a tensor, are read before
  /// they were written, or race with an operation on another stream.
  std::byte* access(Address address, std::size_t bytes, Use use);

  /// A range that an operation read or wrote.
  struct Footprint {
    Moment moment;
    Use use = Use::read;
    Address first = ~Address{0};
    Address end = 0;
  };

 private:
  /// This operation's dealings with one allocation.
  struct Visit {
    Allocation* allocation = nullptr;
    Footprint reads;
    Footprint writes;
    /// Of earlier operations that this one has not waited for.
    std::vector<Footprint> unordered;
  };

  Visit& visit(Address address, std::size_t bytes);

  Moment moment_;
  Clock clock_;
  std::map<Address, Visit> visits_;
  Visit* last_visit_ = nullptr;
};

}  // namespace proa::simulator
