// The order that CUDA promises between streams.
//
// The simulator runs every operation at once, in the order of the host's calls. A real GPU keeps
// that order only within a stream and across explicit waits. Vector clocks record which orderings
// are promised, so device memory can report two accesses that only happened to come in order.
#pragma once

#include <cuda_runtime_api.h>

#include <array>
#include <cstdint>

namespace proa::simulator {

constexpr int most_streams = 8;

/// An operation, by its stream and its number on that stream.
struct Moment {
  int stream = 0;
  std::uint64_t number = 0;
};

/// For each stream, how many of its operations are certain to have finished.
struct Clock {
  std::array<std::uint64_t, most_streams> finished{};

  bool has_seen(const Moment& moment) const { return finished[moment.stream] >= moment.number; }
  void merge(const Clock& other);
};

/// A blocking stream takes turns with the default stream, and a non-blocking one does not.
cudaStream_t create_stream(bool blocking);

/// Queues an operation on a stream, and returns which one it is.
Moment enqueue(cudaStream_t stream);

/// All that will have finished once the work queued on the stream so far has.
Clock clock_of(cudaStream_t stream);

/// All that the host has waited for.
const Clock& host_clock();

void stream_waits_for(cudaStream_t stream, const Clock& clock);
void host_waits_for(const Clock& clock);
void host_waits_for_device();

}  // namespace proa::simulator
