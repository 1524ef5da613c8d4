#include "parallel/communicator.hpp"

#include <limits>

#include "base/errors.hpp"
#include "kernels/runtime/phase.hpp"
#include "kernels/runtime/profile.hpp"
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
  const Timed timed =
      time_collective(ranks, "sums of host values", std::ssize(std::as_bytes(values)));
  in_pieces(std::ssize(values), [&](std::int64_t first, int count) {
    MPI_Allreduce(MPI_IN_PLACE, &values[first], count, type, operation, mpi_of(ranks));
  });
}

void broadcast_bytes(const Communicator& ranks, std::span<std::byte> bytes, int root) {
  if (ranks.size() == 1) return;
  const Phase phase(waiting_for_ranks);
  in_pieces(std::ssize(bytes), [&](std::int64_t first, int count) {
    MPI_Bcast(&bytes[first], count, MPI_BYTE, root, mpi_of(ranks));
  });
}

void send_bytes(const Communicator& ranks, const std::string& bytes, int peer) {
  if (bytes.size() > std::numeric_limits<int>::max()) throw Failure("cannot send more than 2 GiB");
  MPI_Send(bytes.data(), static_cast<int>(bytes.size()), MPI_BYTE, peer, 1, mpi_of(ranks));
}

std::string receive_bytes(const Communicator& ranks, int peer) {
  MPI_Status status;
  int count = 0;
  MPI_Probe(peer, 1, mpi_of(ranks), &status);
  MPI_Get_count(&status, MPI_BYTE, &count);
  std::string bytes(count, '\0');
  MPI_Recv(bytes.data(), count, MPI_BYTE, peer, 1, mpi_of(ranks), MPI_STATUS_IGNORE);
  return bytes;
}

}  // namespace

Communicator::Communicator(int handle) : handle_(handle) {
  MPI_Comm_rank(mpi_of(*this), &position_.rank);
  MPI_Comm_size(mpi_of(*this), &position_.size);
}

// Groups last as long as the job. Freeing is collective, which a failing rank must not attempt.
Communicator Communicator::split(int colour) const {
  if (size() == 1) return {};
  MPI_Comm part = MPI_COMM_NULL;
  MPI_Comm_split(mpi_of(*this), colour, rank(), &part);
  Communicator group(MPI_Comm_c2f(part));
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
  if (rank() != 0) return receive_bytes(*this, 0);
  for (int peer = 1; peer < size(); ++peer) send_bytes(*this, parts[peer], peer);
  return std::move(parts.front());
}

std::vector<std::string> Communicator::gather(std::string part) const {
  std::vector<std::string> parts;
  if (rank() != 0) {
    send_bytes(*this, part, 0);
    return parts;
  }
  parts.push_back(std::move(part));
  for (int peer = 1; peer < size(); ++peer) parts.push_back(receive_bytes(*this, peer));
  return parts;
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

Request Communicator::all_reduce(const Tensor& tensor) const {
  require(tensor.type() == DType::f32 && tensor.contiguous(), "sums are of contiguous fp32");
  if (size() == 1) return {};
  const Phase phase(waiting_for_ranks);
  const Timed timed = time_collective(*this, "sums of tensors", tensor.bytes());
  return transport_->all_reduce(tensor);
}

Request Communicator::reduce_scatter(const Tensor& tensor) const {
  require(tensor.type() == DType::f32 && tensor.contiguous() && tensor.size() % size() == 0,
          "parts are equal, and of contiguous fp32");
  if (size() == 1) return {};
  const Phase phase(waiting_for_ranks);
  const Timed timed = time_collective(*this, "sums of parts", tensor.bytes());
  return transport_->reduce_scatter(tensor);
}

Request Communicator::all_gather(const Tensor& tensor) const {
  require(tensor.contiguous() && tensor.size() % size() == 0, "parts are equal and contiguous");
  if (size() == 1) return {};
  const Phase phase(waiting_for_ranks);
  const Timed timed = time_collective(*this, "gathers of parts", tensor.bytes());
  return transport_->all_gather(tensor);
}

Request Communicator::broadcast(const Tensor& tensor, int root) const {
  if (size() == 1) return {};
  const Phase phase(waiting_for_ranks);
  const Timed timed = time_collective(*this, "broadcasts", tensor.bytes());
  return transport_->broadcast(tensor, root);
}

Request Communicator::exchange(const std::vector<Message>& sends,
                               const std::vector<Message>& receives) const {
  return sends.empty() && receives.empty() ? Request() : transport_->exchange(sends, receives);
}

}  // namespace proa::parallel
