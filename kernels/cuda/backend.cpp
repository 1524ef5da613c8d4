#include "kernels/runtime/backend.hpp"

#include <nvtx3/nvToolsExt.h>

#include <array>
#include <cstring>
#include <deque>
#include <thread>

#include "kernels/cuda/gpu.hpp"
#include "kernels/cuda/status.hpp"
#include "kernels/runtime/device.hpp"

namespace proa {
namespace {

using cuda::check;

cudaStream_t the_stream() { return static_cast<cudaStream_t>(backend::kokkos_stream()); }

/// Pinned memory through which small uploads go without waiting for the stream. It fills up
/// between two waits, and is free again after each.
struct Staging {
  static constexpr Index capacity = 16 << 20;
  std::byte* memory = nullptr;
  Index used = 0;
};

Staging staging;
void (*fault_check)() = nullptr;
std::array<cudaStream_t, cuda::transfer_streams> transfers{};

using Event = std::shared_ptr<CUevent_st>;

Event mark(cudaStream_t stream, unsigned flags = cudaEventDisableTiming) {
  cudaEvent_t made = nullptr;
  check(cudaEventCreateWithFlags(&made, flags), "cudaEventCreateWithFlags");
  Event event(made, cudaEventDestroy);
  check(cudaEventRecord(made, stream), "cudaEventRecord");
  return event;
}

void wait_for(const Event& event, cudaStream_t stream) {
  check(cudaStreamWaitEvent(stream, event.get(), 0), "cudaStreamWaitEvent");
}

/// The host does not see how long the kernels' stream waits for a transfer, so the GPU notes the
/// time before and after each wait.
struct TimedWait {
  Event before, after;
};

std::deque<TimedWait> unread_waits;
double seconds_waited = 0;

/// Call it only when the kernels' stream is idle.
void read_waits() {
  for (; !unread_waits.empty(); unread_waits.pop_front()) {
    const auto& [before, after] = unread_waits.front();
    float milliseconds = 0;
    check(cudaEventElapsedTime(&milliseconds, before.get(), after.get()), "cudaEventElapsedTime");
    seconds_waited += milliseconds / 1e3;
  }
}

}  // namespace

void cuda::check_while_waiting(void (*throw_on_fault)()) { fault_check = throw_on_fault; }

void* cuda::begin_transfer(int number) {
  cudaStream_t& stream = transfers.at(number);
  if (!stream) {
    // Or a transfer would find no free multiprocessor until a kernel had ended.
    int least = 0, greatest = 0;
    check(cudaDeviceGetStreamPriorityRange(&least, &greatest), "cudaDeviceGetStreamPriorityRange");
    check(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, greatest),
          "cudaStreamCreateWithPriority");
  }
  wait_for(mark(the_stream()), stream);
  return stream;
}

std::function<void()> cuda::end_transfer(int number) {
  return [done = mark(transfers.at(number))] {
    const Event before = mark(the_stream(), cudaEventDefault);
    wait_for(done, the_stream());
    unread_waits.push_back({before, mark(the_stream(), cudaEventDefault)});
  };
}

double cuda::seconds_waiting_for_transfers() { return seconds_waited; }

std::string cuda::gpu_address() {
  int gpu = 0;
  std::array<char, 32> address{};
  check(cudaGetDevice(&gpu), "cudaGetDevice");
  check(cudaDeviceGetPCIBusId(address.data(), address.size(), gpu), "cudaDeviceGetPCIBusId");
  return address.data();
}

std::byte* backend::allocate(Index bytes) {
  // cuBLAS and NCCL allocate in mid-run too, and cannot ask the pool to release its spare blocks.
  constexpr std::size_t left_for_libraries = 512 << 20;
  std::size_t free = 0, total = 0;
  check(cudaMemGetInfo(&free, &total), "cudaMemGetInfo");
  if (bytes + left_for_libraries > free) return nullptr;

  void* data = nullptr;
  const cudaError_t status = cudaMalloc(&data, bytes);
  if (status == cudaErrorMemoryAllocation) {
    cudaGetLastError();  // or the next launch would report it
    return nullptr;
  }
  check(status, "cudaMalloc");
  return static_cast<std::byte*>(data);
}

// Destructors call it, and a failure here can only repeat an earlier one.
void backend::release(std::byte* data) { cudaFree(data); }

bool backend::has_failed() { return cudaDeviceSynchronize() != cudaSuccess; }

void backend::check_launch(const char* kernel) {
  const cudaError_t status = cudaGetLastError();
  if (status != cudaSuccess) check(status, ("launching the kernel " + std::string(kernel)).c_str());
}

void backend::open_range(const char* name) { nvtxRangePushA(name); }
void backend::close_range() { nvtxRangePop(); }

void Device::synchronize() const {
  // Polling overwrites the last error, which would then never be reported.
  check(cudaGetLastError(), "an earlier call to CUDA");
  cudaError_t status = cudaSuccess;
  while ((status = cudaStreamQuery(the_stream())) == cudaErrorNotReady) {
    cudaGetLastError();  // forgets "not ready", or the next launch would report it
    if (fault_check) fault_check();
    std::this_thread::yield();
  }
  check(status, "a GPU kernel");
  staging.used = 0;
  read_waits();
}

void Device::copy_to_host(const Tensor& from, void* to) const {
  require(from.contiguous(), "a raw copy has a contiguous tensor");
  if (from.size() == 0) return;
  synchronize();  // the copy itself would wait without looking for faults
  check(cudaMemcpyAsync(to, from.device_address(), from.bytes(), cudaMemcpyDeviceToHost,
                        the_stream()),
        "a copy from the GPU");
  synchronize();
}

void Device::copy_from_host(const void* from, const Tensor& to) const {
  require(to.contiguous(), "a raw copy has a contiguous tensor");
  const Index bytes = to.bytes();
  if (bytes == 0) return;
  if (staging.used + bytes > Staging::capacity) synchronize();
  const bool staged = bytes <= Staging::capacity;
  if (staged) {
    if (!staging.memory)
      check(cudaMallocHost(reinterpret_cast<void**>(&staging.memory), Staging::capacity),
            "cudaMallocHost");
    from = std::memcpy(staging.memory + staging.used, from, bytes);
    staging.used += (bytes + 255) / 256 * 256;
  }
  check(cudaMemcpyAsync(to.device_address(), from, bytes, cudaMemcpyHostToDevice, the_stream()),
        "a copy to the GPU");
  if (!staged) synchronize();
}

Index Runtime::total_memory() {
  std::size_t free = 0, total = 0;
  check(cudaMemGetInfo(&free, &total), "cudaMemGetInfo");
  return static_cast<Index>(total);
}

bool Runtime::uses_gpu() { return true; }

int Runtime::choose_gpu(int local_rank) {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  int driver = 0;  // it stays zero if there is no driver at all
  cudaDriverGetVersion(&driver);
  if (status == cudaErrorInsufficientDriver && driver > 0) {
    const std::string served = "CUDA " + std::to_string(driver / 1000);
    throw std::runtime_error("this build needs an NVIDIA driver for CUDA " +
                             std::to_string(CUDART_VERSION / 1000) + ", and this node's serves " +
                             served + ". Update the driver, or build proa with " + served);
  }
  if (status != cudaSuccess || count == 0) {
    const std::string reason =
        driver == 0 ? "there is no NVIDIA driver"
                    : cudaGetErrorString(status == cudaSuccess ? cudaErrorNoDevice : status);
    throw std::runtime_error("this build computes on NVIDIA GPUs, and it found none (" + reason +
                             "). Run it on a GPU node, or use the CPU build");
  }
  return local_rank % count;
}

std::string Runtime::description() {
  int gpu = 0;
  cudaDeviceProp properties{};
  check(cudaGetDevice(&gpu), "cudaGetDevice");
  check(cudaGetDeviceProperties(&properties, gpu), "cudaGetDeviceProperties");
  return std::string(properties.name) + ", Kokkos " + backend::kokkos_name() + ", cuBLASLt";
}

}  // namespace proa
