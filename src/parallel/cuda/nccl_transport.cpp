// Communicators are non-blocking, since only those can be aborted safely.
#include <nccl.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <exception>
#include <thread>

#include "base/errors.hpp"
#include "kernels/cuda/gpu.hpp"
#include "parallel/communicator.hpp"
#include "parallel/transport.hpp"

namespace proa::parallel {
namespace {

/// All the live communicators. Their work is ordered, so a fault in one blocks all of them.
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

/// Communicators that run side by side can deadlock, unless every GPU launches their work in the
/// same order. From version 2.26, NCCL can keep the order of the host's calls across streams.
/// Otherwise they must all share one stream. NCCL reads the setting when it is first used.
bool may_use_several_streams() {
  constexpr const char* setting = "NCCL_LAUNCH_ORDER_IMPLICIT";
  setenv(setting, "1", 0);
  int version = 0;
  check(ncclGetVersion(&version), "ncclGetVersion");
  const char* value = std::getenv(setting);
  return version >= NCCL_VERSION(2, 26, 0) && value && std::string_view(value) == "1";
}

ncclDataType_t nccl_type(const Tensor& tensor) {
  if (tensor.type() == DType::bf16) return ncclBfloat16;
  return tensor.type() == DType::f16 ? ncclFloat16 : ncclFloat32;
}

/// Each axis of the grid has a stream for its transfers, beside that of the kernels.
class NcclTransport : public Transport {
 public:
  explicit NcclTransport(const Communicator& ranks)
      : place_(ranks.position()),
        stream_number_(may_use_several_streams() ? static_cast<int>(ranks.axis()) : 0) {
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

  Request all_reduce(const std::vector<Tensor>& tensors) override {
    return as_one_group("ncclAllReduce", tensors, [&](cudaStream_t stream) {
      for (const Tensor& tensor : tensors)
        ncclAllReduce(tensor.device_address(), tensor.device_address(), tensor.size(),
                      nccl_type(tensor), ncclSum, ranks_, stream);
    });
  }

  Request reduce_scatter(const std::vector<Tensor>& tensors) override {
    return as_one_group("ncclReduceScatter", tensors, [&](cudaStream_t stream) {
      for (const Tensor& tensor : tensors) {
        const Tensor own = own_part(tensor);
        ncclReduceScatter(tensor.device_address(), own.device_address(), own.size(),
                          nccl_type(tensor), ncclSum, ranks_, stream);
      }
    });
  }

  Request all_gather(const std::vector<Tensor>& tensors) override {
    return as_one_group("ncclAllGather", tensors, [&](cudaStream_t stream) {
      for (const Tensor& tensor : tensors) {
        const Tensor own = own_part(tensor);
        ncclAllGather(own.device_address(), tensor.device_address(), own.bytes(), ncclUint8, ranks_,
                      stream);
      }
    });
  }

  Request broadcast(const Tensor& tensor, int root) override {
    return as_one_group("ncclBroadcast", {tensor}, [&](cudaStream_t stream) {
      void* data = tensor.device_address();
      ncclBroadcast(data, data, tensor.bytes(), ncclUint8, root, ranks_, stream);
    });
  }

  Request exchange(const std::vector<Message>& sends,
                   const std::vector<Message>& receives) override {
    std::vector<Tensor> tensors;
    for (const Message& message : sends) tensors.push_back(message.tensor);
    for (const Message& message : receives) tensors.push_back(message.tensor);
    return as_one_group("a group of ncclSend and ncclRecv", tensors, [&](cudaStream_t stream) {
      for (const auto& [tensor, peer] : sends)
        ncclSend(tensor.device_address(), tensor.bytes(), ncclUint8, peer, ranks_, stream);
      for (const auto& [tensor, peer] : receives)
        ncclRecv(tensor.device_address(), tensor.bytes(), ncclUint8, peer, ranks_, stream);
    });
  }

  // A transfer is launched only after all earlier ones have been, whatever their streams.
  bool queueing_delays_other_groups() const override { return true; }

 private:
  /// Until a call has left `ncclInProgress`, its work is not yet in the stream.
  void settle(ncclResult_t result, const char* what) const {
    // Some versions return success a little early, so the communicator always has the last word.
    if (result == ncclSuccess) result = state_of(ranks_);
    for (; result == ncclInProgress; result = state_of(ranks_)) std::this_thread::yield();
    check(result, what);
  }

  /// NCCL launches the calls of a group together. A call that fails makes the group's end fail too.
  /// The request holds `tensors`, so that the pool does not hand them out while they travel.
  template <class MakeCalls>
  Request as_one_group(const char* what, std::vector<Tensor> tensors,
                       const MakeCalls& make_calls) const {
    if (std::ranges::count(live, ranks_) == 0)
      throw Failure("NCCL was aborted by an earlier error");
    auto* stream = static_cast<cudaStream_t>(cuda::begin_transfer(stream_number_));
    check(ncclGroupStart(), "ncclGroupStart");
    make_calls(stream);
    settle(ncclGroupEnd(), what);
    return Request(
        [join = cuda::end_transfer(stream_number_), held = std::move(tensors)] { join(); });
  }

  Tensor own_part(const Tensor& whole) const {
    const Index length = whole.size() / place_.size;
    return whole.carve(place_.rank * length, 1, length);
  }

  Position place_;
  int stream_number_;
  ncclComm_t ranks_ = nullptr;
};

}  // namespace

std::unique_ptr<Transport> make_nccl_transport(const Communicator& ranks) {
  return std::make_unique<NcclTransport>(ranks);
}

}  // namespace proa::parallel
