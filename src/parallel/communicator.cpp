#include "parallel/communicator.hpp"

#include <limits>

#include "base/errors.hpp"
#include "kernels/runtime/phase.hpp"
#include "kernels/runtime/profile.hpp"
#include "parallel/communication_time.hpp"
#include "parallel/mpi_calls.hpp"

namespace proa::parallel {
namespace {

constexpr const char* waiting_for_ranks = "waiting for other ranks";

/// While profiling, a barrier comes first, so that waiting for other ranks is timed separately from
/// the transfer.
Timed time_collective(const Communicator& ranks, const char* name, Index bytes) {
  if (Profile::running()) {
    const Timed timed(waiting_for_ranks, {Activity::waiting});
    MPI_Barrier(mpi_of(ranks));
  }
  return {name, {Activity::communicating, 0, static_cast<double>(bytes)}};
}

template <class Value>
void reduce(const Communicator& ranks, std::span<Value> values, MPI_Datatype type,
            MPI_Op operation) {
  if (ranks.size() == 1) return;
  const Phase phase(waiting_for_ranks);
  const Communicating communicating;
  const Timed timed =
      time_collective(ranks, "sums of host values", std::ssize(std::as_bytes(values)));
  in_pieces(std::ssize(values), [&](std::int64_t first, int count) {
    MPI_Allreduce(MPI_IN_PLACE, &values[first], count, type, operation, mpi_of(ranks));
  });
}

void broadcast_bytes(const Communicator& ranks, std::span<std::byte> bytes, int root) {
  if (ranks.size() == 1) return;
  const Phase phase(waiting_for_ranks);
  const Communicating communicating;
  in_pieces(std::ssize(bytes), [&](std::int64_t first, int count) {
    MPI_Bcast(&bytes[first], count, MPI_BYTE, root, mpi_of(ranks));
  });
}

Index total_bytes(const std::vector<Tensor>& tensors) {
  Index bytes = 0;
  for (const Tensor& tensor : tensors) bytes += tensor.bytes();
  return bytes;
}

/// A profile charges a transfer only with the time that is spent waiting for it.
Request profiled(const char* name, const std::vector<Tensor>& tensors, Request request) {
  const Work work{Activity::communicating, 0, static_cast<double>(total_bytes(tensors))};
  return Request([name, work, request = std::move(request)]() mutable {
    const Phase phase(waiting_for_ranks);
    const Timed timed(name, work);
    request.wait();
  });
}

void require_equal_parts(const std::vector<Tensor>& tensors, int parts) {
  for (const Tensor& tensor : tensors)
    require(tensor.contiguous() && tensor.size() % parts == 0, "parts are equal and contiguous");
}

}  // namespace

Communicator::Communicator(int handle) : handle_(handle) {
  MPI_Comm_rank(mpi_of(*this), &position_.rank);
  MPI_Comm_size(mpi_of(*this), &position_.size);
}

// Groups last as long as the job. Freeing is collective, which a failing rank must not attempt.
Communicator Communicator::split(int colour, std::optional<Axis> axis) const {
  if (size() == 1) return {};
  MPI_Comm part = MPI_COMM_NULL;
  MPI_Comm_split(mpi_of(*this), colour, rank(), &part);
  Communicator group(MPI_Comm_c2f(part));
  group.axis_ = axis.value_or(axis_);
  group.connector_ = connector_;
  if (connector_ && group.size() > 1) group.transport_ = connector_(group);
  return group;
}

Communicator Communicator::node() const {
  if (size() == 1) return {};
  MPI_Comm part = MPI_COMM_NULL;
  MPI_Comm_split_type(mpi_of(*this), MPI_COMM_TYPE_SHARED, rank(), MPI_INFO_NULL, &part);
  return Communicator(MPI_Comm_c2f(part));
}

void Communicator::all_reduce(std::span<double> values) const {
  reduce(*this, values, MPI_DOUBLE, MPI_SUM);
}

void Communicator::all_reduce(std::span<std::uint64_t> values) const {
  reduce(*this, values, MPI_UINT64_T, MPI_SUM);
}

double Communicator::max(double value) const {
  reduce(*this, std::span(&value, 1), MPI_DOUBLE, MPI_MAX);
  return value;
}

void Communicator::broadcast(std::string& bytes, int root) const {
  std::size_t length = bytes.size();
  broadcast_bytes(*this, std::as_writable_bytes(std::span(&length, 1)), root);
  bytes.resize(length);
  broadcast_bytes(*this, std::as_writable_bytes(std::span(bytes)), root);
}

void Communicator::broadcast(std::span<std::int32_t> values, int root) const {
  broadcast_bytes(*this, std::as_writable_bytes(values), root);
}

std::vector<std::string> Communicator::all_gather(const std::string& bytes) const {
  if (size() == 1) return {bytes};
  std::vector<std::uint64_t> lengths(size());
  lengths[rank()] = bytes.size();
  all_reduce(lengths);
  std::vector<int> counts, starts;
  std::uint64_t total = 0;
  for (const std::uint64_t length : lengths) {
    starts.push_back(static_cast<int>(total));
    counts.push_back(static_cast<int>(length));
    total += length;
  }
  if (total > std::numeric_limits<int>::max()) throw Failure("cannot gather more than 2 GiB");
  std::string all(total, '\0');
  MPI_Allgatherv(bytes.data(), counts[rank()], MPI_BYTE, all.data(), counts.data(), starts.data(),
                 MPI_BYTE, mpi_of(*this));
  std::vector<std::string> parts(size());
  for (int part = 0; part < size(); ++part) parts[part] = all.substr(starts[part], counts[part]);
  return parts;
}

std::string Communicator::scatter(std::vector<std::string> parts) const {
  std::string own;
  if (rank() != 0) {
    send_and_receive({}, std::nullopt, own, 0);
    return own;
  }
  for (int peer = 1; peer < size(); ++peer) send_and_receive(parts[peer], peer, own, std::nullopt);
  return std::move(parts.front());
}

std::vector<std::string> Communicator::gather(std::string part) const {
  if (rank() != 0) {
    std::string nothing;
    send_and_receive(part, 0, nothing, std::nullopt);
    return {};
  }
  std::vector<std::string> parts(size());
  parts.front() = std::move(part);
  for (int peer = 1; peer < size(); ++peer) send_and_receive({}, std::nullopt, parts[peer], peer);
  return parts;
}

void Communicator::send_and_receive(const std::string& outgoing, std::optional<int> to,
                                    std::string& incoming, std::optional<int> from) const {
  if (outgoing.size() > std::numeric_limits<int>::max())
    throw Failure("cannot send more than 2 GiB");
  MPI_Comm ranks = mpi_of(*this);
  MPI_Request sending = MPI_REQUEST_NULL;
  MPI_Isend(outgoing.data(), static_cast<int>(outgoing.size()), MPI_BYTE,
            to.value_or(MPI_PROC_NULL), bytes_tag, ranks, &sending);
  MPI_Status status;
  int count = 0;
  MPI_Probe(from.value_or(MPI_PROC_NULL), bytes_tag, ranks, &status);
  MPI_Get_count(&status, MPI_BYTE, &count);
  incoming.resize(count);
  MPI_Recv(incoming.data(), count, MPI_BYTE, from.value_or(MPI_PROC_NULL), bytes_tag, ranks,
           MPI_STATUS_IGNORE);
  MPI_Wait(&sending, MPI_STATUS_IGNORE);
}

void Communicator::agree(const std::function<void()>& work) const {
  std::string verdict;  // a letter for the kind of error, then its message
  try {
    work();
  } catch (const DamagedFile& error) {
    verdict = std::string("D") + error.what();
  } catch (const InputError& error) {
    verdict = std::string("I") + error.what();
  } catch (const std::exception& error) {
    verdict = std::string("F") + error.what();
  }
  const auto failed = static_cast<int>(max(verdict.empty() ? 0 : size() - rank()));
  if (failed == 0) return;
  broadcast(verdict, size() - failed);
  if (verdict.front() == 'D') throw DamagedFile("{}", verdict.substr(1));
  if (verdict.front() == 'I') throw InputError("{}", verdict.substr(1));
  throw Failure("{}", verdict.substr(1));
}

void Communicator::on_first_rank(const std::function<void()>& work) const {
  agree([&] {
    if (rank() == 0) work();
  });
}

Request Communicator::all_reduce(const std::vector<Tensor>& tensors) const {
  require_equal_parts(tensors, 1);
  if (size() == 1) return {};
  return profiled("sums of tensors", tensors, transport_->all_reduce(tensors));
}

Request Communicator::reduce_scatter(const std::vector<Tensor>& tensors) const {
  require_equal_parts(tensors, size());
  if (size() == 1) return {};
  return profiled("sums of parts", tensors, transport_->reduce_scatter(tensors));
}

Request Communicator::all_gather(const std::vector<Tensor>& tensors) const {
  require_equal_parts(tensors, size());
  if (size() == 1) return {};
  return profiled("gathers of parts", tensors, transport_->all_gather(tensors));
}

Request Communicator::broadcast(const Tensor& tensor, int root) const {
  if (size() == 1) return {};
  return profiled("broadcasts", {tensor}, transport_->broadcast(tensor, root));
}

Request Communicator::exchange(const std::vector<Message>& sends,
                               const std::vector<Message>& receives) const {
  return sends.empty() && receives.empty() ? Request() : transport_->exchange(sends, receives);
}

}  // namespace proa::parallel
