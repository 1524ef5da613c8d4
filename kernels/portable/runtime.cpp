#include <Kokkos_Core.hpp>
#include <stdexcept>

#include "kernels/backend.hpp"
#include "kernels/device.hpp"

namespace proa {

Runtime::Runtime(int threads, int local_rank) : pool_(std::make_unique<Pool>()) {
  const int gpu = choose_gpu(local_rank);
#if defined(KOKKOS_ENABLE_CUDA) && KOKKOS_VERSION < 40000
  int generation = 0;
  cudaDeviceGetAttribute(&generation, cudaDevAttrComputeCapabilityMajor, gpu);
  if (generation > 8)  // where Kokkos 3 would abort
    throw std::runtime_error(
        "this build has Kokkos 3, which knows no GPU after Ampere and Ada; build with Kokkos_ROOT "
        "set to a Kokkos 4 for this GPU");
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
