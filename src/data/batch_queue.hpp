#pragma once

#include <future>
#include <utility>

#include "data/sample_stream.hpp"

namespace proa::data {

/// Prefetches this data-parallel replica's share of the next global batch on a background thread.
class BatchQueue {
 public:
  BatchQueue(SampleStream stream, Index draws, parallel::Position replica)
      : stream_(std::move(stream)), draws_(draws), replica_(replica) {
    make_next();
  }

  /// Returns the next batch without consuming it. Rethrows any error from building it.
  const std::vector<Sample>& peek() const { return next_.get().first; }

  std::vector<Sample> take() {
    std::vector<Sample> samples = peek();
    stream_ = next_.get().second;
    make_next();
    return samples;
  }

  /// The stream just after the last batch taken, so a checkpoint does not count the prefetched one.
  const SampleStream& stream() const { return stream_; }

 private:
  void make_next() {
    next_ = std::async(
        std::launch::async, [ahead = stream_, draws = draws_, replica = replica_]() mutable {
          std::vector<Sample> samples = ahead.take(draws, replica, SampleStream::Shares::by_tokens);
          return std::pair(std::move(samples), std::move(ahead));
        });
  }

  SampleStream stream_;
  Index draws_;
  parallel::Position replica_;
  std::shared_future<std::pair<std::vector<Sample>, SampleStream>> next_;
};

}  // namespace proa::data
