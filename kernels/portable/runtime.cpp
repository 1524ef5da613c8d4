#include <Kokkos_Core.hpp>
#include <stdexcept>

#include "kernels/runtime/backend.hpp"
#include "kernels/runtime/device.hpp"
#ifdef KOKKOS_ENABLE_CUDA
#include "kernels/cuda/status.hpp"
#endif

namespace proa {

#ifdef KOKKOS_ENABLE_CUDA
namespace {

__global__ void probe_kernel() {}

/// Kokkos would abort on a GPU that is older than all the code in the build.
void require_code_for(int gpu) {
  cuda::check(cudaSetDevice(gpu), "cudaSetDevice");
  cudaFuncAttributes attributes{};
  const cudaError_t status = cudaFuncGetAttributes(&attributes, probe_kernel);
  if (status == cudaSuccess) return;
  cudaDeviceProp properties{};
  cuda::check(cudaGetDeviceProperties(&properties, gpu), "cudaGetDeviceProperties");
  throw std::runtime_error(std::string("this build has no code that runs on the ") +
                           properties.name + " (CUDA says: " + cudaGetErrorString(status) +
                           "). The default build needs an A100 or a later GPU; for another, set "
                           "Kokkos_ROOT to a Kokkos that was built for it");
}

}  // namespace
#endif

Runtime::Runtime(int threads, int local_rank) : pool_(std::make_unique<Pool>()) {
  const int gpu = choose_gpu(local_rank);
#ifdef KOKKOS_ENABLE_CUDA
  require_code_for(gpu);
#endif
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

Runtime::~Runtime() {
  pool_.reset();
  // On a failed GPU, Kokkos would abort before our error is shown.
  if (!backend::has_failed()) Kokkos::finalize();
}

void* backend::kokkos_stream() {
#ifdef KOKKOS_ENABLE_CUDA
  return Kokkos::Cuda().cuda_stream();
#else
  return nullptr;
#endif
}

const char* backend::kokkos_name() { return Kokkos::DefaultExecutionSpace::name(); }

}  // namespace proa
