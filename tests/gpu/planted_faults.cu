// Usage: proa_planted_faults NAME faulty|fixed
// Small programs with one mistake each, and the same without it. The simulator must report the
// first and pass the second. Those named nccl-* need two ranks.
#include <mpi.h>
#include <nccl.h>

#include <cstdio>
#include <map>
#include <string>

#include "kernels/cuda/attention/instructions.cuh"

namespace proa::cuda {
namespace {

constexpr int threads = 2 * warp_size;

float* floats_of(const Tensor& tensor) { return static_cast<float*>(tensor.device_address()); }

// Global memory

__global__ void increment_kernel(float* values) { values[thread_index()] += 1; }

__global__ void wide_store_kernel(float* values) { Pack<float, 4>{}.store(values); }

void host_access(const Device& device, bool faulty) {
  const Tensor x = device.zeros(1, threads);
  std::printf("%g\n", faulty ? *floats_of(x) : device.download(x)[0]);
}

// The pool's block is larger than the tensor, so the access stays inside the allocation.
void stray(const Device& device, bool faulty) {
  const Tensor x = device.zeros(1, faulty ? threads - 1 : threads);
  increment_kernel<<<1, threads>>>(floats_of(x));
}

void after_release(const Device& device, bool faulty) {
  Tensor x = device.zeros(1, threads);
  float* values = floats_of(x);
  if (faulty) x = {};
  increment_kernel<<<1, threads>>>(values);
}

void misaligned(const Device& device, bool faulty) {
  const Tensor x = device.zeros(1, threads);
  wide_store_kernel<<<1, 1>>>(floats_of(x) + (faulty ? 2 : 4));
}

// The second tensor gets the memory of the first, zeros and all.
void uninitialised(const Device& device, bool faulty) {
  device.zeros(1, threads);
  const Tensor x = faulty ? device.empty(1, threads) : device.zeros(1, threads);
  increment_kernel<<<1, threads>>>(floats_of(x));
}

// Shared memory

enum class Mistake {
  none,
  stray,
  unwritten,
  early_read,
  early_write,
  no_warp_barrier,
  no_copy_wait,
  early_exit
};

__global__ void exchange_kernel(float* values, Mistake mistake) {
  extern __shared__ float shared[];
  const int thread = thread_index(), in_other_warp = thread ^ warp_size;
  if (mistake == Mistake::early_exit && thread == 5) return;
  start_copy<4>(&shared[thread], &values[thread], true);
  if (mistake != Mistake::no_copy_wait) finish_copies();
  __syncthreads();
  float sum = shared[in_other_warp];
  if (mistake != Mistake::early_write) __syncthreads();
  shared[thread] = sum;
  if (mistake != Mistake::no_warp_barrier) __syncwarp();
  sum += shared[thread ^ 1];
  if (mistake != Mistake::early_read) __syncthreads();
  if (thread >= warp_size) sum += shared[in_other_warp];
  if (mistake == Mistake::unwritten) sum += shared[threads];
  if (mistake == Mistake::stray) sum += shared[threads + 1];
  values[thread] = sum;
}

template <Mistake Planted>
void in_shared_memory(const Device& device, bool faulty) {
  const Tensor x = device.zeros(1, threads);
  exchange_kernel<<<1, threads, (threads + 1) * sizeof(float)>>>(floats_of(x),
                                                                 faulty ? Planted : Mistake::none);
}

// Streams

cudaStream_t second_stream() {
  cudaStream_t stream = nullptr;
  cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, 0);
  return stream;
}

void make_wait(cudaStream_t waiting, cudaStream_t awaited) {
  cudaEvent_t event = nullptr;
  cudaEventCreate(&event);
  cudaEventRecord(event, awaited);
  cudaStreamWaitEvent(waiting, event, 0);
}

void stream_race(const Device& device, bool faulty) {
  const Tensor x = device.zeros(1, threads);
  cudaStream_t stream = second_stream();
  if (!faulty) make_wait(stream, stream_of(device));
  increment_kernel<<<1, threads, 0, stream>>>(floats_of(x));
}

// The pool hands out the memory again while the other stream may still be using it.
void early_reuse(const Device& device, bool faulty) {
  Tensor x = device.zeros(1, threads);
  cudaStream_t stream = second_stream();
  make_wait(stream, stream_of(device));
  increment_kernel<<<1, threads, 0, stream>>>(floats_of(x));
  if (!faulty) make_wait(stream_of(device), stream);
  x = {};
  device.zeros(1, threads);
}

// NCCL

class Pair {
 public:
  explicit Pair(const Device& device)
      : outgoing(device.zeros(1, threads)), incoming(device.zeros(1, threads)) {
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    ncclUniqueId id;
    ncclGetUniqueId(&id);
    MPI_Bcast(&id, sizeof id, MPI_BYTE, 0, MPI_COMM_WORLD);
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    config.blocking = 0;
    ncclCommInitRankConfig(&communicator_, 2, id, rank, &config);
    settle();
    device.synchronize();
  }

  /// Posts one group: "s" is a send, and "r" a receive.
  void post(const std::string& messages) const {
    ncclGroupStart();
    for (const char message : messages) {
      if (message == 's')
        ncclSend(floats_of(outgoing), threads, ncclFloat32, 1 - rank, communicator_, stream);
      else
        ncclRecv(floats_of(incoming), threads, ncclFloat32, 1 - rank, communicator_, stream);
    }
    ncclGroupEnd();
  }

  void settle() const {
    for (ncclResult_t state = ncclInProgress; state == ncclInProgress;)
      ncclCommGetAsyncError(communicator_, &state);
  }

  void run(std::initializer_list<const char*> groups) const {
    for (const char* messages : groups) {
      post(messages);
      settle();
    }
  }

  int rank = 0;
  Tensor outgoing, incoming;
  cudaStream_t stream = second_stream();

 private:
  ncclComm_t communicator_ = nullptr;
};

void unlike_groups(const Device& device, bool faulty) {
  const Pair pair(device);
  pair.rank == 1 && faulty ? pair.run({"r", "s"}) : pair.run({"sr"});
}

void both_send_first(const Device& device, bool faulty) {
  const Pair pair(device);
  pair.rank == 0 || faulty ? pair.run({"s", "r"}) : pair.run({"r", "s"});
}

void crossed_communicators(const Device& device, bool faulty) {
  const Pair first(device), second(device);
  const bool swaps = faulty && first.rank == 1;
  (swaps ? second : first).run({"sr"});
  (swaps ? first : second).run({"sr"});
}

void absent_peer(const Device& device, bool faulty) {
  const Pair pair(device);
  if (pair.rank == 0 || !faulty) pair.run({"sr"});
}

// An event that is recorded while the call is still in progress does not cover its work.
void early_event(const Device& device, bool faulty) {
  const Pair pair(device);
  pair.post("sr");
  if (!faulty) pair.settle();
  make_wait(stream_of(device), pair.stream);
  pair.settle();
  increment_kernel<<<1, threads>>>(floats_of(pair.incoming));
}

const std::map<std::string, void (*)(const Device&, bool)> programs{
    {"host-access", host_access},
    {"stray", stray},
    {"after-release", after_release},
    {"misaligned", misaligned},
    {"uninitialised", uninitialised},
    {"shared-stray", in_shared_memory<Mistake::stray>},
    {"shared-unwritten", in_shared_memory<Mistake::unwritten>},
    {"early-read", in_shared_memory<Mistake::early_read>},
    {"early-write", in_shared_memory<Mistake::early_write>},
    {"no-warp-barrier", in_shared_memory<Mistake::no_warp_barrier>},
    {"no-copy-wait", in_shared_memory<Mistake::no_copy_wait>},
    {"early-exit", in_shared_memory<Mistake::early_exit>},
    {"stream-race", stream_race},
    {"early-reuse", early_reuse},
    {"nccl-unlike-groups", unlike_groups},
    {"nccl-both-send-first", both_send_first},
    {"nccl-crossed-communicators", crossed_communicators},
    {"nccl-absent-peer", absent_peer},
    {"nccl-early-event", early_event}};

}  // namespace
}  // namespace proa::cuda

int main(int count, char** words) {
  if (count != 3) return 2;
  MPI_Init(&count, &words);
  {
    const proa::Runtime runtime(1, 0);
    proa::cuda::programs.at(words[1])(runtime.device(), words[2] == std::string("faulty"));
    runtime.device().synchronize();
  }
  return MPI_Finalize();
}
