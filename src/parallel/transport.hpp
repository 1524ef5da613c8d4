#pragma once

#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "kernels/runtime/device.hpp"

namespace proa::parallel {

class Communicator;

/// A transfer that has started, and goes on in the background. Work queued after `wait` sees its
/// result.
class [[nodiscard]] Request {
 public:
  Request() = default;
  explicit Request(std::function<void()> finish) : finish_(std::move(finish)) {}

  void wait() {
    if (finish_) std::exchange(finish_, nullptr)();
  }

 private:
  std::function<void()> finish_;
};

struct Message {
  Tensor tensor;
  int peer = 0;
};

/// Moves contiguous tensors between the ranks of one communicator, in the order of the calls.
class Transport {
 public:
  Transport() = default;
  Transport(const Transport&) = delete;
  Transport& operator=(const Transport&) = delete;
  virtual ~Transport() = default;

  /// Sums each tensor over the ranks, in place and in the tensor's own type.
  virtual Request all_reduce(const std::vector<Tensor>& tensors) = 0;
  /// These two work in place, on tensors that consist of one equal part for each rank.
  /// `reduce_scatter` leaves the sum of part r on rank r, and garbage in the other parts.
  /// `all_gather` copies part r from rank r to every rank.
  virtual Request reduce_scatter(const std::vector<Tensor>& tensors) = 0;
  virtual Request all_gather(const std::vector<Tensor>& tensors) = 0;
  virtual Request broadcast(const Tensor& tensor, int root) = 0;
  /// All the messages progress together, so their order cannot deadlock.
  virtual Request exchange(const std::vector<Message>& sends,
                           const std::vector<Message>& receives) = 0;

  /// Whether a transfer that has to queue also holds up the later ones of other communicators.
  virtual bool queueing_delays_other_groups() const = 0;
  /// Whether each transfer that has started holds a copy of its tensors in host memory.
  virtual bool stages_through_host() const { return false; }
};

/// With `staged`, tensors are copied through host buffers, which GPU memory requires.
std::unique_ptr<Transport> make_mpi_transport(const Communicator& ranks, const Device& device,
                                              bool staged);

/// In the CUDA build only.
std::unique_ptr<Transport> make_nccl_transport(const Communicator& ranks);

}  // namespace proa::parallel
