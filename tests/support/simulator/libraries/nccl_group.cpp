#include "support/simulator/libraries/nccl_group.hpp"

#include <mpi.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <deque>
#include <map>
#include <thread>

#include "support/simulator/fault.hpp"
#include "support/simulator/settings.hpp"

namespace proa::simulator {
namespace {

/// Far from the tags that proa itself uses.
constexpr int group_tag = 1000;

/// MPI messages that progress together.
class Messages {
 public:
  void send(const void* data, std::size_t bytes, int rank) {
    MPI_Isend(data, static_cast<int>(bytes), MPI_BYTE, rank, group_tag, MPI_COMM_WORLD,
              &requests_.emplace_back());
  }

  void receive(void* data, std::size_t bytes, int rank) {
    MPI_Irecv(data, static_cast<int>(bytes), MPI_BYTE, rank, group_tag, MPI_COMM_WORLD,
              &requests_.emplace_back());
  }

  void wait(const std::string& what) {
    using namespace std::chrono;
    const auto deadline = steady_clock::now() + seconds(settings().timeout_seconds);
    for (int done = 0;; std::this_thread::sleep_for(100us)) {
      MPI_Testall(static_cast<int>(requests_.size()), requests_.data(), &done, MPI_STATUSES_IGNORE);
      if (done) return;
      if (steady_clock::now() > deadline)
        fault("NCCL would hang: for {} s, nobody has answered rank {}'s {}",
              settings().timeout_seconds, world_rank(), what);
    }
  }

 private:
  std::vector<MPI_Request> requests_;
};

void require_matching_groups(const std::vector<NcclCall>& calls) {
  constexpr std::size_t longest_list = 1 << 14;
  std::map<int, std::string> ours, theirs;
  for (const NcclCall& call : calls)
    for (const int partner : call.partners) ours[partner] += "[" + call.description + "]";
  Messages lists;
  for (const auto& [partner, list] : ours) {
    theirs[partner].resize(longest_list);
    lists.send(list.data(), list.size(), partner);
    lists.receive(theirs[partner].data(), longest_list, partner);
  }
  lists.wait(calls.front().description);
  for (const auto& [partner, list] : ours) {
    // The receive buffer is longer than the list, and is padded with zeros.
    const std::string received = theirs[partner].substr(0, theirs[partner].find('\0'));
    if (list != received)
      fault("NCCL would hang: rank {} groups {}, but rank {} groups {}", world_rank(), list,
            partner, received);
  }
}

/// Pieces are summed in the order of the ranks, so every rank gets the same bits.
void store(DeviceOperation& operation, const NcclCall& call, const std::vector<std::byte>& pieces) {
  const std::size_t bytes = call.sums ? call.piece_bytes : pieces.size();
  if (bytes == 0) return;
  void* output = operation.access(call.output, bytes, Use::write);
  std::memcpy(output, pieces.data(), bytes);
  if (call.half) {
    auto* sums = static_cast<std::uint16_t*>(output);
    const auto* terms = reinterpret_cast<const std::uint16_t*>(pieces.data());
    for (std::size_t length = bytes / 2, i = length; i < pieces.size() / 2; ++i) {
      const float sum = widen(sums[i % length], *call.half) + widen(terms[i], *call.half);
      sums[i % length] = narrow(sum, *call.half);
    }
    return;
  }
  const std::size_t count = bytes / sizeof(float);
  const auto* values = reinterpret_cast<const float*>(pieces.data());
  for (std::size_t i = count; call.sums && i < pieces.size() / sizeof(float); ++i)
    static_cast<float*>(output)[i % count] += values[i];
}

}  // namespace

int world_rank() {
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  return rank;
}

void run_nccl_group(std::vector<NcclCall> calls) {
  // Only the order within one direction matters, so put the two directions in a fixed order.
  std::stable_partition(calls.begin(), calls.end(), [](const NcclCall& call) {
    const bool goes_up = call.sources.empty() == (call.partners.front() > world_rank());
    return call.partners.size() > 1 || goes_up;
  });
  DeviceOperation operation(calls.front().stream, "NCCL's " + calls.front().description);
  require_matching_groups(calls);

  Messages messages;
  std::deque<std::vector<std::byte>> arrivals;
  for (const NcclCall& call : calls) {
    const std::size_t bytes = call.piece_bytes;
    auto& pieces = arrivals.emplace_back(call.sources.size() * bytes);
    if (bytes == 0) continue;
    for (std::size_t i = 0; i < call.sources.size(); ++i)
      messages.receive(&pieces[i * bytes], bytes, call.sources[i]);
    for (std::size_t i = 0; i < call.targets.size(); ++i) {
      const Address piece = call.input + (call.scatters ? i * bytes : 0);
      messages.send(operation.access(piece, bytes, Use::read), bytes, call.targets[i]);
    }
  }
  messages.wait(calls.front().description);
  for (std::size_t i = 0; i < calls.size(); ++i) store(operation, calls[i], arrivals[i]);
}

}  // namespace proa::simulator
