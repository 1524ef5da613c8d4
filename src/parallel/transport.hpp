#pragma once

#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "kernels/runtime/device.hpp"

namespace proa::parallel {

class Communicator;

/// A transfer that has started. Work queued after `wait` sees its result.
class [[nodiscard]] Request {
 public:
  Request() = default;
  explicit Request(std::function<void()> finish, std::function<void()> advance = {})
      : finish_(std::move(finish)), advance_(std::move(advance)) {}

  explicit operator bool() const { return bool(finish_); }
  /// Open MPI moves nothing unless it is asked to.
  void poll() const {
    if (finish_ && advance_) advance_();
  }

  void wait() {
    advance_ = nullptr;
    if (finish_) std::exchange(finish_, nullptr)();
  }

 private:
  std::function<void()> finish_, advance_;
};

struct Message {
  Tensor tensor;
  int peer = 0;
};

/// Moves contiguous tensors between the ranks of one communicator.
class Transport {
 public:
  Transport() = default;
  Transport(const Transport&) = delete;
  Transport& operator=(const Transport&) = delete;
  virtual ~Transport() = default;

  /// In place, and of fp32 only.
  virtual Request all_reduce(const Tensor& tensor) = 0;
  /// Of a tensor in equal parts, one for each rank. The first leaves each part's sum, in fp32, on
  /// its rank and spoils the rest. The second gives every rank all the parts.
  virtual Request reduce_scatter(const Tensor& tensor) = 0;
  virtual Request all_gather(const Tensor& tensor) = 0;
  virtual Request broadcast(const Tensor& tensor, int root) = 0;
  /// All the messages progress together, so their order cannot deadlock.
  virtual Request exchange(const std::vector<Message>& sends,
                           const std::vector<Message>& receives) = 0;
};

/// `staged` goes through host buffers, as device memory must.
std::unique_ptr<Transport> make_mpi_transport(const Communicator& ranks, const Device& device,
                                              bool staged);

/// In the CUDA build only.
std::unique_ptr<Transport> make_nccl_transport(const Communicator& ranks);

}  // namespace proa::parallel
