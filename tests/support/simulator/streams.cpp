#include "support/simulator/streams.hpp"

#include <algorithm>
#include <deque>

#include "support/simulator/fault.hpp"

struct CUstream_st {
  int index = 0;
  bool blocking = true;
  proa::simulator::Clock clock;
};

namespace proa::simulator {
namespace {

struct Timeline {
  /// The first is the default stream, whose handle is null.
  std::deque<CUstream_st> streams{CUstream_st{}};
  Clock host;
};

Timeline& timeline() { return process_wide<Timeline>(); }

CUstream_st& stream_behind(cudaStream_t handle) {
  return handle ? *handle : timeline().streams.front();
}

bool take_turns(const CUstream_st& a, const CUstream_st& b) {
  return (a.index == 0 && b.blocking) || (b.index == 0 && a.blocking);
}

}  // namespace

void Clock::merge(const Clock& other) {
  for (int stream = 0; stream < most_streams; ++stream)
    finished[stream] = std::max(finished[stream], other.finished[stream]);
}

cudaStream_t create_stream(bool blocking) {
  auto& streams = timeline().streams;
  if (streams.size() == most_streams) fault("it has only {} streams", most_streams);
  return &streams.emplace_back(CUstream_st{static_cast<int>(streams.size()), blocking});
}

Moment enqueue(cudaStream_t stream) {
  CUstream_st& own = stream_behind(stream);
  own.clock = clock_of(stream);
  return {own.index, ++own.clock.finished[own.index]};
}

Clock clock_of(cudaStream_t stream) {
  const CUstream_st& own = stream_behind(stream);
  Clock clock = own.clock;
  clock.merge(timeline().host);
  for (const CUstream_st& other : timeline().streams)
    if (take_turns(own, other)) clock.merge(other.clock);
  return clock;
}

const Clock& host_clock() { return timeline().host; }

void stream_waits_for(cudaStream_t stream, const Clock& clock) {
  stream_behind(stream).clock.merge(clock);
}

void host_waits_for(const Clock& clock) { timeline().host.merge(clock); }

void host_waits_for_device() {
  for (const CUstream_st& stream : timeline().streams) host_waits_for(stream.clock);
}

}  // namespace proa::simulator
