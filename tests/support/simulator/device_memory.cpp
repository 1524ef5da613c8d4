#include "support/simulator/device_memory.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <csignal>
#include <cstring>

#include "support/simulator/fault.hpp"
#include "support/simulator/settings.hpp"

namespace proa::simulator {

struct Allocation {
  Address start = 0;
  std::size_t capacity = 0;
  /// Less than the capacity while a smaller tensor lives here.
  std::size_t accessible = 0;
  std::byte* data = nullptr;
  /// One byte for each byte of data, which is 1 once that has been written.
  std::byte* initialised = nullptr;
  /// Nothing beyond this has been written, so nothing beyond it needs clearing.
  std::size_t written_end = 0;
  /// Of the operations that the host has not yet waited for.
  std::vector<DeviceOperation::Footprint> recent;

  bool holds(Address address, std::size_t bytes) const {
    return address >= start && address + bytes <= start + accessible;
  }
};

namespace {

/// Addresses are never used twice, so a pointer to freed memory stays invalid.
constexpr std::size_t address_space = std::size_t{1} << 42U;

/// Pages cost nothing until they are written, so a model larger than the host's memory fits.
std::byte* map_pages(std::size_t bytes, int protection) {
  void* pages =
      mmap(nullptr, bytes, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (pages == MAP_FAILED) fault("the host cannot map {} bytes for it", bytes);
  return static_cast<std::byte*>(pages);
}

struct Heap {
  std::byte* base = map_pages(address_space, PROT_NONE);
  std::byte* next = base;
  std::size_t used = 0;
  std::map<Address, Allocation> allocations;
  struct sigaction other_segfault_handler {};
};

Heap& heap() { return process_wide<Heap>(); }

void on_segfault(int signal, siginfo_t* details, void* /*context*/) {
  if (is_on_device(details->si_addr))
    fault("the host touched device memory at {}", details->si_addr);
  // The instruction runs again on return, and then meets the handler that was there before.
  sigaction(signal, &heap().other_segfault_handler, nullptr);
}

void catch_host_accesses() {
  struct sigaction handler {};
  handler.sa_sigaction = on_segfault;
  handler.sa_flags = SA_SIGINFO;
  sigaction(SIGSEGV, &handler, &heap().other_segfault_handler);
}

Allocation& allocation_at(const void* start) {
  const auto found = heap().allocations.find(address_of(start));
  if (found == heap().allocations.end()) fault("no allocation starts at {}", start);
  return found->second;
}

const char* name_of(Use use) { return use == Use::read ? "read" : "write"; }

}  // namespace

void* allocate_on_device(std::size_t bytes) {
  constexpr std::size_t alignment = 256, gap = 1 << 16;
  Heap& memory = heap();
  if (memory.used + bytes > device_capacity) return nullptr;
  if (memory.next == memory.base) catch_host_accesses();
  std::byte* start = memory.next;
  memory.next += (bytes + gap) / alignment * alignment;
  memory.used += bytes;
  std::byte* pages = map_pages(2 * bytes + 1, PROT_READ | PROT_WRITE);
  memory.allocations[address_of(start)] = {.start = address_of(start),
                                           .capacity = bytes,
                                           .accessible = bytes,
                                           .data = pages,
                                           .initialised = pages + bytes};
  return start;
}

void free_on_device(const void* start) {
  heap().used -= allocation_at(start).capacity;
  unmap_allocation(start);
}

void* allocate_pinned(std::size_t bytes) {
  std::byte* pages = map_pages(2 * bytes + 1, PROT_READ | PROT_WRITE);
  heap().allocations[address_of(pages)] = {.start = address_of(pages),
                                           .capacity = bytes,
                                           .accessible = bytes,
                                           .data = pages,
                                           .initialised = pages + bytes};
  return pages;
}

void unmap_allocation(const void* start) {
  const Allocation& allocation = allocation_at(start);
  munmap(allocation.data, 2 * allocation.capacity + 1);
  heap().allocations.erase(address_of(start));
}

std::size_t free_device_bytes() { return device_capacity - heap().used; }

bool is_on_device(const void* pointer) {
  return address_of(pointer) - address_of(heap().base) < address_space;
}

void lend_to_tensor(const void* start, std::size_t bytes) {
  Allocation& allocation = allocation_at(start);
  allocation.accessible = bytes;
  std::memset(allocation.data, 0, allocation.written_end);
  std::memset(allocation.initialised, 0, allocation.written_end);
  allocation.written_end = 0;
}

DeviceOperation::DeviceOperation(cudaStream_t stream, const std::string& name)
    : moment_(enqueue(stream)), clock_(clock_of(stream)) {
  fault_context() = {name};
}

DeviceOperation::~DeviceOperation() {
  for (const auto& [start, visit] : visits_) {
    Allocation& allocation = *visit.allocation;
    if (visit.reads.end > 0) allocation.recent.push_back(visit.reads);
    if (visit.writes.end == 0) continue;
    allocation.recent.push_back(visit.writes);
    allocation.written_end = std::max(allocation.written_end, visit.writes.end - start);
  }
  fault_context() = {};
}

DeviceOperation::Visit& DeviceOperation::visit(Address address, std::size_t bytes) {
  if (last_visit_ && last_visit_->allocation->holds(address, bytes)) return *last_visit_;

  auto found = heap().allocations.upper_bound(address);
  if (found == heap().allocations.begin())
    fault("stray access to {} bytes at {:#x}, which is not device memory", bytes, address);
  Allocation& allocation = (--found)->second;
  if (!allocation.holds(address, bytes))
    fault("stray access to {} bytes at offset {} of a tensor of {} bytes", bytes,
          address - allocation.start, allocation.accessible);

  const auto [entry, is_first] = visits_.try_emplace(allocation.start);
  last_visit_ = &entry->second;
  if (is_first) {
    *last_visit_ = {&allocation, {moment_, Use::read}, {moment_, Use::write}};
    std::erase_if(allocation.recent,
                  [](const Footprint& earlier) { return host_clock().has_seen(earlier.moment); });
    for (const Footprint& earlier : allocation.recent)
      if (!clock_.has_seen(earlier.moment)) last_visit_->unordered.push_back(earlier);
  }
  return *last_visit_;
}

std::byte* DeviceOperation::access(Address address, std::size_t bytes, Use use) {
  Visit& current = visit(address, bytes);
  for (const Footprint& other : current.unordered) {
    const bool overlaps = address < other.end && other.first < address + bytes;
    if (overlaps && (use == Use::write || other.use == Use::write))
      fault("missing wait between streams: a {} on stream {} races with a {} on stream {}",
            name_of(use), moment_.stream, name_of(other.use), other.moment.stream);
  }
  Footprint& footprint = use == Use::read ? current.reads : current.writes;
  footprint.first = std::min(footprint.first, address);
  footprint.end = std::max(footprint.end, address + bytes);

  const Allocation& allocation = *current.allocation;
  const std::size_t offset = address - allocation.start;
  if (use == Use::write)
    std::memset(allocation.initialised + offset, 1, bytes);
  else if (std::memchr(allocation.initialised + offset, 0, bytes) && !settings().only_counts())
    fault("uninitialised read of {} bytes at offset {} of a tensor of {} bytes", bytes, offset,
          allocation.accessible);
  return allocation.data + offset;
}

}  // namespace proa::simulator
