#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "parallel/transport.hpp"

namespace proa::parallel {

/// A rank's place in a group.
struct Position {
  int rank = 0;
  int size = 1;

  bool first() const { return rank == 0; }
  bool last() const { return rank == size - 1; }
};

/// The axes of the process grid. Transfers along one axis do not queue behind those of another.
enum class Axis { tensor, pipeline, data };

/// A group of ranks, like a PyTorch process group. Host values travel by MPI, and tensors by the
/// group's transport. A group of one rank, which is the default, needs neither.
class Communicator {
 public:
  Communicator() = default;
  /// `handle` is an MPI communicator in its Fortran form, which keeps mpi.h out of this header.
  explicit Communicator(int handle);

  int rank() const { return position_.rank; }
  int size() const { return position_.size; }
  Position position() const { return position_; }
  int handle() const { return handle_; }
  Axis axis() const { return axis_; }

  /// Collective. Returns the group of the ranks that passed the same `colour`, in their present
  /// order. It inherits the kind of transport, and by default the axis.
  Communicator split(int colour, std::optional<Axis> axis = {}) const;
  /// The ranks on this node.
  Communicator node() const;

  using Connector = std::function<std::unique_ptr<Transport>(const Communicator&)>;
  /// Sets the function that creates the transport for each group that is split from this one.
  void connect_groups_by(Connector connector) { connector_ = std::move(connector); }

  void all_reduce(std::span<double> values) const;
  /// The sums wrap around modulo 2^64.
  void all_reduce(std::span<std::uint64_t> values) const;
  double max(double value) const;
  void broadcast(std::string& bytes, int root = 0) const;
  void broadcast(std::span<std::int32_t> values, int root) const;
  std::vector<std::string> all_gather(const std::string& bytes) const;
  /// `scatter` sends each rank its part from rank 0, and `gather` collects the parts on rank 0.
  /// Each part must be under 2 GiB.
  std::string scatter(std::vector<std::string> parts) const;
  std::vector<std::string> gather(std::string part) const;
  /// Sends `outgoing` to the rank `to`, while it receives `incoming` from the rank `from`. Either
  /// rank may be absent. Each message must be under 2 GiB.
  void send_and_receive(const std::string& outgoing, std::optional<int> to, std::string& incoming,
                        std::optional<int> from) const;

  /// Collective. Runs `work`, which must not communicate. If it throws on any rank, every rank
  /// throws the error of the lowest rank that failed.
  void agree(const std::function<void()>& work) const;
  /// Like `agree`, but only rank 0 runs `work`.
  void on_first_rank(const std::function<void()>& work) const;

  // `Transport` describes these. They return at once, but a collective of host values first waits
  // for all transfers over MPI to finish.

  Request all_reduce(const std::vector<Tensor>& tensors) const;
  Request reduce_scatter(const std::vector<Tensor>& tensors) const;
  Request all_gather(const std::vector<Tensor>& tensors) const;
  Request all_reduce(const Tensor& tensor) const { return all_reduce(std::vector{tensor}); }
  Request reduce_scatter(const Tensor& tensor) const { return reduce_scatter(std::vector{tensor}); }
  Request all_gather(const Tensor& tensor) const { return all_gather(std::vector{tensor}); }
  Request broadcast(const Tensor& tensor, int root) const;
  Request exchange(const std::vector<Message>& sends, const std::vector<Message>& receives) const;
  bool queueing_delays_other_groups() const {
    return transport_ && transport_->queueing_delays_other_groups();
  }
  bool stages_through_host() const { return transport_ && transport_->stages_through_host(); }

 private:
  int handle_ = 0;
  Axis axis_ = Axis::data;
  Position position_;
  Connector connector_;
  std::shared_ptr<Transport> transport_;
};

}  // namespace proa::parallel
