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
  /// Lets the transfer make progress, since Open MPI moves data only during MPI calls.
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

  /// Sums an fp32 tensor over the ranks, in place.
  virtual Request all_reduce(const Tensor& tensor) = 0;
  /// These two work in place, on a tensor that consists of one equal part for each rank.
  /// `reduce_scatter` (fp32 only) leaves the sum of part r on rank r, and garbage in the other
  /// parts. `all_gather` copies part r from rank r to every rank.
  virtual Request reduce_scatter(const Tensor& tensor) = 0;
  virtual Request all_gather(const Tensor& tensor) = 0;
  virtual Request broadcast(const Tensor& tensor, int root) = 0;
  /// All the messages progress together, so their order cannot deadlock.
  virtual Request exchange(const std::vector<Message>& sends,
                           const std::vector<Message>& receives) = 0;
};

/// With `staged`, tensors are copied through host buffers, which GPU memory requires.
std::unique_ptr<Transport> make_mpi_transport(const Communicator& ranks, const Device& device,
                                              bool staged);

/// In the CUDA build only.
std::unique_ptr<Transport> make_nccl_transport(const Communicator& ranks);

}  // namespace proa::parallel
