#include <sys/mman.h>
#include <unistd.h>

#include <Kokkos_Core.hpp>
#include <stdexcept>

#include "kernels/device.hpp"
#include "kernels/portable/loops.hpp"

namespace proa {
namespace {

using Memory = portable::Space::memory_space;
using Unmanaged = Kokkos::MemoryTraits<Kokkos::Unmanaged>;
using DeviceBytes = Kokkos::View<char*, Memory, Unmanaged>;
using HostBytes = Kokkos::View<char*, Kokkos::HostSpace, Unmanaged>;

DeviceBytes bytes_of(const Tensor& tensor) {
  require(tensor.contiguous(), "a raw copy has a contiguous tensor");
  return DeviceBytes(static_cast<char*>(tensor.device_address()), tensor.bytes());
}

// With small pages, a product's strided reads miss the address cache. A refusal only costs speed.
void ask_for_huge_pages(std::byte* data, Index bytes) {
#ifdef MADV_HUGEPAGE
  const auto into_page = reinterpret_cast<std::uintptr_t>(data) % sysconf(_SC_PAGESIZE);
  if (bytes >= 256 << 10) madvise(data - into_page, bytes + into_page, MADV_HUGEPAGE);
#endif
}

void start_kokkos(int threads, int gpu) {
#if KOKKOS_VERSION >= 30700
  Kokkos::InitializationSettings settings;
  settings.set_num_threads(threads).set_disable_warnings(true);
  if (gpu >= 0) settings.set_device_id(gpu);
#else
  Kokkos::InitArguments settings;
  settings.num_threads = threads;
  settings.device_id = gpu;
  settings.disable_warnings = true;
#endif
  Kokkos::initialize(settings);
}

}  // namespace

std::byte* allocate_on_device(Index bytes) {
  auto* data = static_cast<std::byte*>(Kokkos::kokkos_malloc<Memory>("proa::pool", bytes));
  if (!Runtime::uses_gpu()) ask_for_huge_pages(data, bytes);
  return data;
}

void free_on_device(std::byte* data) { Kokkos::kokkos_free<Memory>(data); }

void Device::copy_to_host(const Tensor& from, void* to) const {
  Kokkos::deep_copy(HostBytes(static_cast<char*>(to), from.bytes()), bytes_of(from));
}

void Device::copy_from_host(const void* from, const Tensor& to) const {
  Kokkos::deep_copy(bytes_of(to),
                    HostBytes::const_type(static_cast<const char*>(from), to.bytes()));
}

void Device::synchronize() const { Kokkos::fence(); }

Runtime::Runtime(int threads, int local_rank) {
  const int gpus = visible_gpus();
  if (uses_gpu() && gpus == 0)
    throw std::runtime_error("this build computes on NVIDIA GPUs, and it found none");
  start_kokkos(threads, uses_gpu() ? local_rank % gpus : -1);
  pool_ = std::make_unique<Pool>();
}

Runtime::~Runtime() {
  pool_.reset();
  Kokkos::finalize();
}

#ifdef KOKKOS_ENABLE_CUDA

void* Device::stream() const { return Kokkos::Cuda().cuda_stream(); }

bool Runtime::uses_gpu() { return true; }

int Runtime::visible_gpus() {
  int count = 0;
  return cudaGetDeviceCount(&count) == cudaSuccess ? count : 0;
}

std::string Runtime::description() { return "Kokkos CUDA, cuBLASLt"; }

#else

void* Device::stream() const { return nullptr; }

bool Runtime::uses_gpu() { return false; }

int Runtime::visible_gpus() { return 0; }

std::string Runtime::description() {
  std::string text = std::string("Kokkos ") + portable::Space::name();
#ifdef PROA_ONEDNN
  text += ", oneDNN";
#endif
  return text + ", " + cpu::name_of(cpu::vector_level());
}

#endif

}  // namespace proa
