#include <cuda_runtime_api.h>
#include <nccl.h>

#include <array>
#include <cstring>
#include <exception>

#include "base/errors.hpp"
#include "parallel/communicator.hpp"
#include "parallel/transport.hpp"

namespace proa {
namespace {

void check(ncclResult_t result, const char* call) {
  if (result != ncclSuccess) throw Failure("{} failed: {}", call, ncclGetErrorString(result));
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
    check(ncclCommInitRank(&ranks_, ranks.size(), id, ranks.rank()), "ncclCommInitRank");
  }

  ~NcclTransport() override {
    if (std::uncaught_exceptions() > 0)
      ncclCommAbort(ranks_);
    else
      ncclCommDestroy(ranks_);
  }

  Request sum(const Tensor& tensor) override {
    void* data = tensor.device_address();
    check(ncclAllReduce(data, data, tensor.size(), ncclFloat32, ncclSum, ranks_, stream_),
          "ncclAllReduce");
    return {};
  }

  Request broadcast(const Tensor& tensor, int root) override {
    void* data = tensor.device_address();
    check(ncclBroadcast(data, data, tensor.bytes(), ncclUint8, root, ranks_, stream_),
          "ncclBroadcast");
    return {};
  }

  Request exchange(const std::vector<Message>& sends,
                   const std::vector<Message>& receives) override {
    check(ncclGroupStart(), "ncclGroupStart");
    for (const auto& [tensor, peer] : sends)
      check(ncclSend(tensor.device_address(), tensor.bytes(), ncclUint8, peer, ranks_, stream_),
            "ncclSend");
    for (const auto& [tensor, peer] : receives)
      check(ncclRecv(tensor.device_address(), tensor.bytes(), ncclUint8, peer, ranks_, stream_),
            "ncclRecv");
    check(ncclGroupEnd(), "ncclGroupEnd");
    return {};
  }

 private:
  cudaStream_t stream_;
  ncclComm_t ranks_ = nullptr;
};

}  // namespace

std::unique_ptr<Transport> make_nccl_transport(const Communicator& ranks, const Device& device) {
  return std::make_unique<NcclTransport>(ranks, device);
}

std::string current_gpu_address() {
  int gpu = 0;
  std::array<char, 32> address{};
  cudaError_t error = cudaGetDevice(&gpu);
  if (error == cudaSuccess) error = cudaDeviceGetPCIBusId(address.data(), address.size(), gpu);
  if (error != cudaSuccess) throw Failure("cannot identify the GPU: {}", cudaGetErrorString(error));
  return address.data();
}

}  // namespace proa
