#pragma once

#include <future>
#include <utility>

#include "data/sample_stream.hpp"

namespace proa::data {

/// Makes one replica's share of each global batch a step ahead, on a thread of its own.
class BatchQueue {
 public:
  BatchQueue(SampleStream stream, Index draws, parallel::Position replica)
      : stream_(std::move(stream)), draws_(draws), replica_(replica) {
    make_next();
  }

  /// The next batch, without moving on. Throws what making it threw.
  const std::vector<Sample>& peek() const { return next_.get().first; }

  std::vector<Sample> take() {
    std::vector<Sample> samples = peek();
    stream_ = next_.get().second;
    make_next();
    return samples;
  }

  /// As the last batch that was taken left it, so a checkpoint knows nothing of the one ahead.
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
