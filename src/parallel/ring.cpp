#include "parallel/ring.hpp"

#include "base/share.hpp"
#include "kernels/ops/host_sum.hpp"
#include "parallel/mpi_calls.hpp"

namespace proa::parallel {
namespace {

/// A message is small enough to be still in cache when it is added.
constexpr Index message_bytes = 512 << 10;

enum class Arrival { added, stored };

/// A stretch of values that has the same place in each rank's part of an array.
struct Segment {
  HostArray array;
  Range within_part;

  /// It is shorter, or empty, in a part that is shorter than the first.
  HostArray in_part(int part, int parts) const {
    const Range whole = even_share(array.size, parts, part);
    const Range values = overlap(whole, {whole.first + within_part.first, within_part.count});
    return {array.data + values.first * bytes_of(array.type), values.count, array.type};
  }
};

std::vector<Segment> segments_of(const std::vector<HostArray>& arrays, int parts) {
  std::vector<Segment> segments;
  for (const HostArray& array : arrays) {
    const Index length = message_bytes / bytes_of(array.type);
    for (Index first = 0; first < divide_up(array.size, parts); first += length)
      segments.push_back({array, {first, length}});
  }
  return segments;
}

/// In each hop, a rank passes one part on to the next rank, and receives the part that it will pass
/// on in the following hop. It begins with the part `first_lead` places before its own.
void add_hops(const Ring& ring, const std::vector<HostArray>& arrays, int first_lead,
              Arrival arrival, std::vector<TransferQueue::Step>& steps) {
  const int size = ring.place.size;
  const auto behind = [&](int places) { return (ring.place.rank + 2 * size - places) % size; };
  const int next = behind(-1), previous = behind(1);
  const std::vector<Segment> segments = segments_of(arrays, size);
  const bool adds = arrival == Arrival::added;
  for (int lead = first_lead; lead < first_lead + size - 1; ++lead) {
    for (const Segment& segment : segments) {
      const HostArray out = segment.in_part(behind(lead), size);
      const HostArray in = segment.in_part(behind(lead + 1), size);
      const auto in_bytes = static_cast<int>(in.size * bytes_of(in.type));
      const auto out_bytes = static_cast<int>(out.size * bytes_of(out.type));
      TransferQueue::Step step;
      step.start = [=, ranks = ring.ranks](std::vector<MPI_Request>& requests, std::byte* scratch) {
        MPI_Irecv(adds ? scratch : in.data, in_bytes, MPI_BYTE, previous, ring_tag, ranks,
                  &requests.emplace_back());
        MPI_Isend(out.data, out_bytes, MPI_BYTE, next, ring_tag, ranks, &requests.emplace_back());
      };
      if (adds) {
        step.scratch_bytes = in_bytes;
        step.finish = [in](const std::byte* scratch) {
          add_on_host(in.type, scratch, in.data, in.size);
        };
      }
      // What it sends arrived one hop earlier, unless this is the transfer's first hop.
      if (std::ssize(steps) >= std::ssize(segments)) step.lag = std::ssize(segments);
      steps.push_back(std::move(step));
    }
  }
}

}  // namespace

void Ring::add_reduce_scatter(const std::vector<HostArray>& arrays,
                              std::vector<TransferQueue::Step>& steps) const {
  add_hops(*this, arrays, 1, Arrival::added, steps);
}

void Ring::add_all_gather(const std::vector<HostArray>& arrays,
                          std::vector<TransferQueue::Step>& steps) const {
  add_hops(*this, arrays, 0, Arrival::stored, steps);
}

}  // namespace proa::parallel
