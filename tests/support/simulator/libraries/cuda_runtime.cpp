// The rest of the CUDA runtime: devices, errors, memory, streams and events.
#include <cuda.h>

#include <cstring>
#include <utility>

#include "support/simulator/device_memory.hpp"
#include "support/simulator/fault.hpp"
#include "support/simulator/launch_log.hpp"
#include "support/simulator/libraries/errors.hpp"
#include "support/simulator/settings.hpp"

using namespace proa::simulator;

struct CUevent_st {
  Clock clock;
};

namespace {

cudaError_t last_error = cudaSuccess;
int current_device = 0;

}  // namespace

cudaError_t proa::simulator::fail_with(cudaError_t error) { return last_error = error; }

// Errors

cudaError_t cudaGetLastError() { return std::exchange(last_error, cudaSuccess); }

const char* cudaGetErrorString(cudaError_t error) {
  switch (error) {
    case cudaErrorMemoryAllocation: return "out of memory";
    case cudaErrorInvalidConfiguration: return "invalid configuration argument";
    case cudaErrorLaunchOutOfResources: return "too many resources requested for launch";
    case cudaErrorNoDevice: return "no CUDA-capable device is detected";
    case cudaErrorNoKernelImageForDevice: return "no kernel image is available for the device";
    default: return "invalid argument";
  }
}

const char* cudaGetErrorName(cudaError_t error) { return cudaGetErrorString(error); }

// Devices

cudaError_t cudaDriverGetVersion(int* version) {
  *version = 1000 * settings().driver;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int* count) {
  if (settings().driver < CUDART_VERSION / 1000) return fail_with(cudaErrorInsufficientDriver);
  *count = settings().gpus;
  return *count > 0 ? cudaSuccess : fail_with(cudaErrorNoDevice);
}

cudaError_t cudaSetDevice(int device) {
  if (device < 0 || device >= settings().gpus) return fail_with(cudaErrorInvalidDevice);
  current_device = device;
  return cudaSuccess;
}

cudaError_t cudaGetDevice(int* device) {
  *device = current_device;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int /*device*/) {
  const int architecture = settings().architecture;
  *properties = {};
  fmt::format_to(properties->name, "simulated GPU (sm_{})", architecture);
  properties->major = architecture / 10;
  properties->minor = architecture % 10;
  properties->multiProcessorCount = architecture < 90 ? 108 : 132;
  properties->totalGlobalMem = device_capacity;
  properties->warpSize = 32;
  properties->maxThreadsPerBlock = 1024;
  properties->maxThreadsDim[0] = properties->maxThreadsDim[1] = 1024;
  properties->maxGridSize[0] = INT32_MAX;
  properties->maxThreadsPerMultiProcessor = 2048;
  properties->maxBlocksPerMultiProcessor = 32;
  properties->regsPerBlock = properties->regsPerMultiprocessor = 1 << 16;
  properties->sharedMemPerBlock = 48 << 10;
  properties->sharedMemPerMultiprocessor = (architecture < 90 ? 164 : 228) << 10;
  properties->sharedMemPerBlockOptin = properties->sharedMemPerMultiprocessor - 1024;
  properties->unifiedAddressing = 1;
  return cudaSuccess;
}

cudaError_t cudaDeviceGetPCIBusId(char* address, int length, int device) {
  *fmt::format_to_n(address, length - 1, "0000:{:02x}:00.0", device).out = '\0';
  return cudaSuccess;
}

cudaError_t cudaDeviceSetCacheConfig(cudaFuncCache /*preference*/) { return cudaSuccess; }

cudaError_t cudaDeviceSynchronize() {
  host_waits_for_device();
  return cudaSuccess;
}

// Kokkos 4 asks the driver which device a stream belongs to.
CUresult cuStreamGetCtx(CUstream /*stream*/, CUcontext* /*context*/) { return CUDA_SUCCESS; }
CUresult cuCtxPushCurrent(CUcontext /*context*/) { return CUDA_SUCCESS; }
CUresult cuCtxGetDevice(CUdevice* device) {
  *device = current_device;
  return CUDA_SUCCESS;
}

// Memory

cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  *free = free_device_bytes();
  *total = device_capacity;
  return cudaSuccess;
}

cudaError_t cudaMalloc(void** pointer, size_t bytes) {
  *pointer = allocate_on_device(bytes);
  return *pointer ? cudaSuccess : fail_with(cudaErrorMemoryAllocation);
}

cudaError_t cudaFree(void* pointer) {
  if (!pointer) return cudaSuccess;
  host_waits_for_device();
  free_on_device(pointer);
  return cudaSuccess;
}

cudaError_t cudaMallocHost(void** pointer, size_t bytes) {
  *pointer = allocate_pinned(bytes);
  return cudaSuccess;
}

cudaError_t cudaHostAlloc(void** pointer, size_t bytes, unsigned /*flags*/) {
  return cudaMallocHost(pointer, bytes);
}

cudaError_t cudaFreeHost(void* pointer) {
  if (pointer) unmap_allocation(pointer);
  return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  DeviceOperation copy(stream, "cudaMemcpy");
  const bool to_device = kind == cudaMemcpyHostToDevice || kind == cudaMemcpyDeviceToDevice;
  const bool from_device = kind == cudaMemcpyDeviceToHost || kind == cudaMemcpyDeviceToDevice;
  if (kind != cudaMemcpyDefault &&
      (to_device != is_on_device(to) || from_device != is_on_device(from)))
    fault("a copy's pointers do not fit its direction");
  if (is_on_device(from)) from = copy.access(address_of(from), bytes, Use::read);
  if (is_on_device(to)) to = copy.access(address_of(to), bytes, Use::write);
  std::memcpy(to, from, bytes);
  return cudaSuccess;
}

cudaError_t cudaMemcpy(void* to, const void* from, size_t bytes, cudaMemcpyKind kind) {
  cudaMemcpyAsync(to, from, bytes, kind, nullptr);
  return cudaStreamSynchronize(nullptr);
}

cudaError_t cudaMemsetAsync(void* to, int value, size_t bytes, cudaStream_t stream) {
  DeviceOperation fill(stream, "cudaMemset");
  if (!settings().only_counts())
    std::memset(fill.access(address_of(to), bytes, Use::write), value, bytes);
  const auto moved = static_cast<double>(bytes);
  log_launch("cudaMemset", {.bytes = moved, .wide_bytes = moved});
  return cudaSuccess;
}

cudaError_t cudaMemset(void* to, int value, size_t bytes) {
  return cudaMemsetAsync(to, value, bytes, nullptr);
}

// Streams and events

cudaError_t cudaDeviceGetStreamPriorityRange(int* least, int* greatest) {
  *least = 0;
  *greatest = -5;
  return cudaSuccess;
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned flags, int /*priority*/) {
  *stream = create_stream(flags != cudaStreamNonBlocking);
  return cudaSuccess;
}

cudaError_t cudaStreamCreate(cudaStream_t* stream) {
  return cudaStreamCreateWithPriority(stream, cudaStreamDefault, 0);
}

cudaError_t cudaStreamDestroy(cudaStream_t /*stream*/) { return cudaSuccess; }

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  host_waits_for(clock_of(stream));
  return cudaSuccess;
}

// Every other answer is "not ready", so that loops which poll do go round.
cudaError_t cudaStreamQuery(cudaStream_t stream) {
  static bool is_ready = true;
  is_ready = !is_ready;
  return is_ready ? cudaStreamSynchronize(stream) : fail_with(cudaErrorNotReady);
}

cudaError_t cudaEventCreate(cudaEvent_t* event) {
  *event = new CUevent_st;
  return cudaSuccess;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned /*flags*/) {
  return cudaEventCreate(event);
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  delete event;
  return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  event->clock = clock_of(stream);
  return cudaSuccess;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  host_waits_for(event->clock);
  return cudaSuccess;
}

// The simulator has no clock, but it checks that the host has waited for both events.
cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
  for (cudaEvent_t event : {start, end})
    for (int stream = 0; stream < most_streams; ++stream)
      if (!host_clock().has_seen({stream, event->clock.finished[stream]}))
        fault("cudaEventElapsedTime is called for an event that may not have happened yet");
  *milliseconds = 0;
  return cudaSuccess;
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned /*flags*/) {
  stream_waits_for(stream, event->clock);
  return cudaSuccess;
}
