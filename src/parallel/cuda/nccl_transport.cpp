// Communicators are non-blocking, since only those can be aborted safely.
#include <nccl.h>

#include <algorithm>
#include <cstring>
#include <exception>
#include <thread>

#include "base/errors.hpp"
#include "kernels/cuda/gpu.hpp"
#include "parallel/communicator.hpp"
#include "parallel/transport.hpp"

namespace proa {
namespace {

/// They share one stream, so a fault in one holds up all.
std::vector<ncclComm_t> live;

void abort_all() {
  // Newest first and as one group, in which NCCL aborts them side by side.
  ncclGroupStart();
  std::for_each(live.rbegin(), live.rend(), ncclCommAbort);
  ncclGroupEnd();
  live.clear();
}

void check(ncclResult_t result, const char* what) {
  if (result == ncclSuccess || result == ncclInProgress) return;
  const std::string detail = ncclGetLastError(nullptr);
  abort_all();
  throw Failure("{} failed: {}{}. NCCL_DEBUG=INFO says more, and compute.transport=mpi avoids NCCL",
                what, ncclGetErrorString(result), detail.empty() ? "" : " (" + detail + ")");
}

ncclResult_t state_of(ncclComm_t ranks) {
  ncclResult_t state = ncclSuccess;
  const ncclResult_t asked = ncclCommGetAsyncError(ranks, &state);
  return asked == ncclSuccess ? state : asked;
}

void throw_on_fault() {
  for (ncclComm_t ranks : live) check(state_of(ranks), "a transfer between GPUs");
}

/// Everything is queued on the device's one stream. That keeps NCCL's calls in one order across
/// communicators, and leaves a request nothing to wait for.
class NcclTransport : public Transport {
 public:
  NcclTransport(const Communicator& ranks, const Device& device)
      : stream_(static_cast<cudaStream_t>(device.stream())) {
    ncclUniqueId id{};
    ranks.on_first_rank([&] { check(ncclGetUniqueId(&id), "ncclGetUniqueId"); });
    std::string bytes(id.internal, sizeof id.internal);
    ranks.broadcast(bytes);
    std::memcpy(id.internal, bytes.data(), sizeof id.internal);
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    config.blocking = 0;
    const ncclResult_t started =
        ncclCommInitRankConfig(&ranks_, ranks.size(), id, ranks.rank(), &config);
    if (ranks_) live.push_back(ranks_);
    settle(started, "ncclCommInitRankConfig");
    cuda::check_while_waiting(throw_on_fault);
  }

  ~NcclTransport() override {
    if (std::uncaught_exceptions() > 0) abort_all();
    if (std::erase(live, ranks_) == 0) return;
    ncclResult_t state = ncclCommFinalize(ranks_);
    while (state == ncclInProgress) state = state_of(ranks_);
    state == ncclSuccess ? ncclCommDestroy(ranks_) : ncclCommAbort(ranks_);
  }

  Request sum(const Tensor& tensor) override {
    void* data = tensor.device_address();
    settle(ncclAllReduce(data, data, tensor.size(), ncclFloat32, ncclSum, ranks(), stream_),
           "ncclAllReduce");
    return {};
  }

  Request broadcast(const Tensor& tensor, int root) override {
    void* data = tensor.device_address();
    settle(ncclBroadcast(data, data, tensor.bytes(), ncclUint8, root, ranks(), stream_),
           "ncclBroadcast");
    return {};
  }

  Request exchange(const std::vector<Message>& sends,
                   const std::vector<Message>& receives) override {
    ncclComm_t group = ranks();
    check(ncclGroupStart(), "ncclGroupStart");
    // A call that fails in a group makes the group's end fail too.
    for (const auto& [tensor, peer] : sends)
      ncclSend(tensor.device_address(), tensor.bytes(), ncclUint8, peer, group, stream_);
    for (const auto& [tensor, peer] : receives)
      ncclRecv(tensor.device_address(), tensor.bytes(), ncclUint8, peer, group, stream_);
    settle(ncclGroupEnd(), "a group of ncclSend and ncclRecv");
    return {};
  }

 private:
  ncclComm_t ranks() const {
    if (std::ranges::count(live, ranks_) == 0)
      throw Failure("NCCL was aborted by an earlier error");
    return ranks_;
  }

  /// Until a call has left `ncclInProgress`, its work is not yet in the stream.
  void settle(ncclResult_t result, const char* what) const {
    for (; result == ncclInProgress; result = state_of(ranks_)) std::this_thread::yield();
    check(result, what);
  }

  cudaStream_t stream_;
  ncclComm_t ranks_ = nullptr;
};

}  // namespace

std::unique_ptr<Transport> make_nccl_transport(const Communicator& ranks, const Device& device) {
  return std::make_unique<NcclTransport>(ranks, device);
}

}  // namespace proa
