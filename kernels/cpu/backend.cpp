#include "kernels/runtime/backend.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>

#include "kernels/cpu/vector_level.hpp"
#include "kernels/runtime/device.hpp"

namespace proa {

std::byte* backend::allocate(Index bytes) {
  constexpr Index page = 4096, large = 256 << 10;
  void* data = nullptr;
  if (posix_memalign(&data, bytes >= large ? page : 256, bytes) != 0) return nullptr;
  // With small pages, a product's strided reads miss the address cache. A refusal only costs speed.
  if (bytes >= large) madvise(data, bytes + page, MADV_HUGEPAGE);
  return static_cast<std::byte*>(data);
}

void backend::release(std::byte* data) { std::free(data); }

bool backend::has_failed() { return false; }

void backend::check_launch(const char* /*kernel*/) {}

void backend::open_range(const char* /*name*/) {}
void backend::close_range() {}

void Device::copy_to_host(const Tensor& from, void* to) const {
  require(from.contiguous(), "a raw copy has a contiguous tensor");
  if (from.size() > 0) std::memcpy(to, from.device_address(), from.bytes());
}

void Device::copy_from_host(const void* from, const Tensor& to) const {
  require(to.contiguous(), "a raw copy has a contiguous tensor");
  if (to.size() > 0) std::memcpy(to.device_address(), from, to.bytes());
}

// Kernels on the CPU have finished when they return.
void Device::synchronize() const {}

Index Runtime::total_memory() { return Index{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE); }

bool Runtime::uses_gpu() { return false; }

int Runtime::choose_gpu(int /*local_rank*/) { return -1; }

std::string Runtime::description() {
  std::string text = std::string("Kokkos ") + backend::kokkos_name();
#ifdef PROA_ONEDNN
  text += ", oneDNN";
#endif
  return text + ", " + cpu::name_of(cpu::vector_level());
}

}  // namespace proa
