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

namespace proa::parallel {
namespace {

/// All the live communicators. They share one stream, so a fault in one blocks all of them.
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

cudaStream_t begin() { return static_cast<cudaStream_t>(cuda::begin_transfer()); }

/// All transfers are queued on one stream beside that of the kernels, which keeps NCCL's calls in
/// one order across communicators.
class NcclTransport : public Transport {
 public:
  explicit NcclTransport(const Communicator& ranks) : place_(ranks.position()) {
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

  Request all_reduce(const Tensor& tensor) override {
    void* data = tensor.device_address();
    return queued(ncclAllReduce(data, data, tensor.size(), ncclFloat32, ncclSum, ranks(), begin()),
                  "ncclAllReduce", {{tensor}});
  }

  Request reduce_scatter(const Tensor& tensor) override {
    const Tensor own = own_part(tensor);
    return queued(ncclReduceScatter(tensor.device_address(), own.device_address(), own.size(),
                                    ncclFloat32, ncclSum, ranks(), begin()),
                  "ncclReduceScatter", {{tensor}});
  }

  Request all_gather(const Tensor& tensor) override {
    const Tensor own = own_part(tensor);
    return queued(ncclAllGather(own.device_address(), tensor.device_address(), own.bytes(),
                                ncclUint8, ranks(), begin()),
                  "ncclAllGather", {{tensor}});
  }

  Request broadcast(const Tensor& tensor, int root) override {
    void* data = tensor.device_address();
    return queued(ncclBroadcast(data, data, tensor.bytes(), ncclUint8, root, ranks(), begin()),
                  "ncclBroadcast", {{tensor}});
  }

  Request exchange(const std::vector<Message>& sends,
                   const std::vector<Message>& receives) override {
    ncclComm_t group = ranks();
    cudaStream_t stream = begin();
    check(ncclGroupStart(), "ncclGroupStart");
    // A call that fails in a group makes the group's end fail too.
    for (const auto& [tensor, peer] : sends)
      ncclSend(tensor.device_address(), tensor.bytes(), ncclUint8, peer, group, stream);
    for (const auto& [tensor, peer] : receives)
      ncclRecv(tensor.device_address(), tensor.bytes(), ncclUint8, peer, group, stream);
    std::vector<Message> all = sends;
    all.insert(all.end(), receives.begin(), receives.end());
    return queued(ncclGroupEnd(), "a group of ncclSend and ncclRecv", all);
  }

 private:
  ncclComm_t ranks() const {
    if (std::ranges::count(live, ranks_) == 0)
      throw Failure("NCCL was aborted by an earlier error");
    return ranks_;
  }

  /// Until a call has left `ncclInProgress`, its work is not yet in the stream.
  void settle(ncclResult_t result, const char* what) const {
    // Some versions return success a little early, so the communicator always has the last word.
    if (result == ncclSuccess) result = state_of(ranks_);
    for (; result == ncclInProgress; result = state_of(ranks_)) std::this_thread::yield();
    check(result, what);
  }

  /// The request holds the tensors, so that the pool does not hand them out while they travel.
  Request queued(ncclResult_t result, const char* what, std::vector<Message> travelling) const {
    settle(result, what);
    return Request([join = cuda::end_transfer(), held = std::move(travelling)] { join(); });
  }

  Tensor own_part(const Tensor& whole) const {
    const Index length = whole.size() / place_.size;
    return whole.carve(place_.rank * length, 1, length);
  }

  Position place_;
  ncclComm_t ranks_ = nullptr;
};

}  // namespace

std::unique_ptr<Transport> make_nccl_transport(const Communicator& ranks) {
  return std::make_unique<NcclTransport>(ranks);
}

}  // namespace proa::parallel
