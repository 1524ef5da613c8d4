// The part of the CUDA runtime that finds and launches kernels. nvcc generates the calls to the
// functions that start with two underscores.
#include <unistd.h>

#include <cstring>
#include <fstream>
#include <optional>

#include "support/simulator/libraries/errors.hpp"
#include "support/simulator/ptx/scheduler.hpp"
#include "support/simulator/settings.hpp"

namespace proa::simulator {
namespace {

/// What nvcc embeds for one source file: machine code and PTX for each architecture.
class FatBinary {
 public:
  /// Keeps the newest PTX that the simulated chip can run, as the driver would.
  explicit FatBinary(const char* start) {
    struct Header {
      std::uint32_t magic;
      std::uint16_t version, header_bytes;
      std::uint64_t content_bytes;
    } header{};
    struct Entry {
      std::uint16_t kind, version;
      std::uint32_t header_bytes;
      std::uint64_t content_bytes;
      std::uint32_t unused[3];
      std::int32_t architecture;
    } entry{};
    constexpr int ptx_kind = 1;
    std::memcpy(&header, start, sizeof header);
    const char* end = start + header.header_bytes + header.content_bytes;
    for (const char* next = start + header.header_bytes; next < end;) {
      std::memcpy(&entry, next, sizeof entry);
      const std::string_view content(next + entry.header_bytes, entry.content_bytes);
      next += entry.header_bytes + entry.content_bytes;
      const bool is_better =
          entry.architecture > architecture_ && entry.architecture <= settings().architecture;
      if (entry.kind != ptx_kind || !is_better) continue;
      architecture_ = entry.architecture;
      ptx_ = content;
    }
  }

  /// Zero if the chip is older than all the code.
  int architecture() const { return architecture_; }

  const Module& module() {
    if (module_) return *module_;
    if (ptx_.find(".target") == std::string_view::npos)
      fault("the PTX is compressed; compile Kokkos and proa with nvcc's --no-compress");
    return module_.emplace(ptx_);
  }

 private:
  int architecture_ = 0;
  std::string_view ptx_;
  std::optional<Module> module_;
};

struct Symbol {
  FatBinary* binary;
  std::string name;
};

struct Function : Symbol {
  /// More needs `cudaFuncSetAttribute`.
  std::size_t most_dynamic_shared_bytes = 48 << 10;
  long launches = 0;
  std::optional<Kernel> translated;

  const Kernel& kernel() {
    return translated ? *translated : translated.emplace(binary->module().translate(name));
  }
};

/// Both maps go by the address of the host's stand-in for the kernel or variable.
struct Registry {
  Registry() { std::atexit(write_coverage); }
  static void write_coverage();

  std::map<const void*, Function> functions;
  std::map<const void*, Symbol> variables;
  LaunchShape next_launch;
};

Registry& registry() { return process_wide<Registry>(); }

void Registry::write_coverage() {
  if (settings().coverage_folder.empty() || settings().only_counts()) return;
  std::ofstream list(fmt::format("{}/{}.txt", settings().coverage_folder, getpid()), std::ios::app);
  for (const auto& [address, function] : registry().functions)
    list << function.launches << ' ' << function.name << '\n';
}

std::size_t most_shared_bytes() {
  const int architecture = settings().architecture;
  return (architecture == 80 ? 163 : architecture == 90 ? 227 : 99) << 10;
}

bool is_valid(const LaunchShape& shape, Function& function) {
  const unsigned threads = shape.block.x * shape.block.y * shape.block.z;
  const dim3& grid = shape.grid;
  return threads > 0 && threads <= function.kernel().most_threads && grid.x > 0 &&
         grid.x < 1U << 31U && grid.y > 0 && grid.y < 1U << 16U && grid.z > 0 &&
         grid.z < 1U << 16U && shape.dynamic_shared_bytes <= function.most_dynamic_shared_bytes;
}

cudaError_t launch(Function& function, const LaunchShape& shape, void* const* arguments) {
  if (function.binary->architecture() == 0) return fail_with(cudaErrorNoKernelImageForDevice);
  if (!is_valid(shape, function)) return fail_with(cudaErrorInvalidConfiguration);
  if (settings().refuses_launches) return fail_with(cudaErrorLaunchOutOfResources);
  ++function.launches;
  ++statistics().kernel_launches;
  run_kernel(function.kernel(), shape, arguments);
  return cudaSuccess;
}

}  // namespace
}  // namespace proa::simulator

using namespace proa::simulator;

extern "C" {

/// The wrapper is two 32-bit numbers and a pointer to the fat binary.
FatBinary* __cudaRegisterFatBinary(const char* const* wrapper) { return new FatBinary(wrapper[1]); }
void __cudaRegisterFatBinaryEnd(FatBinary* /*binary*/) {}
void __cudaUnregisterFatBinary(FatBinary* /*binary*/) {}

void __cudaRegisterFunction(FatBinary* binary, const void* host, char*, const char* name, ...) {
  registry().functions.try_emplace(host, Function{{binary, name}});
}

void __cudaRegisterVar(FatBinary* binary, const void* host, char*, const char* name, ...) {
  registry().variables.try_emplace(host, Symbol{binary, name});
}

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared, cudaStream_t stream) {
  registry().next_launch = {grid, block, shared, stream};
  return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3* grid, dim3* block, size_t* shared,
                                       cudaStream_t* stream) {
  const LaunchShape& shape = registry().next_launch;
  *grid = shape.grid;
  *block = shape.block;
  *shared = shape.dynamic_shared_bytes;
  *stream = shape.stream;
  return cudaSuccess;
}

cudaError_t __cudaGetKernel(const void** handle, const void* host) {
  *handle = host;
  return cudaSuccess;
}

cudaError_t cudaLaunchKernel(const void* host, dim3 grid, dim3 block, void** arguments,
                             size_t shared, cudaStream_t stream) {
  return launch(registry().functions.at(host), {grid, block, shared, stream}, arguments);
}

cudaError_t __cudaLaunchKernel(const void* handle, dim3 grid, dim3 block, void** arguments,
                               size_t shared, cudaStream_t stream) {
  return cudaLaunchKernel(handle, grid, block, arguments, shared, stream);
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* host) {
  Function& function = registry().functions.at(host);
  if (function.binary->architecture() == 0) return fail_with(cudaErrorNoKernelImageForDevice);
  *attributes = {};
  attributes->numRegs = 32;  // only machine code knows, and Kokkos merely sizes its blocks by it
  attributes->maxThreadsPerBlock = static_cast<int>(function.kernel().most_threads);
  attributes->sharedSizeBytes = function.kernel().static_shared_bytes;
  attributes->maxDynamicSharedSizeBytes = static_cast<int>(function.most_dynamic_shared_bytes);
  attributes->ptxVersion = function.binary->architecture();
  attributes->binaryVersion = settings().architecture;
  return cudaSuccess;
}

cudaError_t cudaFuncSetAttribute(const void* host, cudaFuncAttribute attribute, int value) {
  if (attribute != cudaFuncAttributeMaxDynamicSharedMemorySize) return cudaSuccess;
  Function& function = registry().functions.at(host);
  if (function.kernel().static_shared_bytes + value > most_shared_bytes())
    return fail_with(cudaErrorInvalidValue);
  function.most_dynamic_shared_bytes = value;
  return cudaSuccess;
}

cudaError_t cudaFuncSetCacheConfig(const void* /*host*/, cudaFuncCache) { return cudaSuccess; }

cudaError_t cudaMemcpyToSymbolAsync(const void* host, const void* from, size_t bytes, size_t offset,
                                    cudaMemcpyKind /*kind*/, cudaStream_t stream) {
  const Symbol& variable = registry().variables.at(host);
  const Address address = variable.binary->module().variable(variable.name) + offset;
  DeviceOperation copy(stream, "cudaMemcpyToSymbol");
  std::memcpy(copy.access(address, bytes, Use::write), from, bytes);
  return cudaSuccess;
}

cudaError_t cudaMemcpyToSymbol(const void* host, const void* from, size_t bytes, size_t offset,
                               cudaMemcpyKind kind) {
  return cudaMemcpyToSymbolAsync(host, from, bytes, offset, kind, nullptr);
}

}  // extern "C"
