#include "model/parameters/weight_gathers.hpp"

namespace proa::model {

// Over NCCL, a long queue of gathers would hold up the tensor and pipeline ranks' transfers.
// Through the host, it would hold a copy of all the weights.
WeightGathers::WeightGathers(const parallel::Grid& grid)
    : replicas_(grid.data),
      prefetches_one_bucket_(replicas_.stages_through_host() ||
                             (replicas_.queueing_delays_other_groups() &&
                              grid.tensor.size() * grid.pipeline.size() > 1)) {}

void WeightGathers::add(const Bucket& bucket, std::vector<Tensor> padded) {
  const Index number = std::ssize(gathers_);
  gathers_.push_back({.padded = std::move(padded), .chunk = bucket.front().chunk});
  for (const HeldBuffer& held : bucket)
    held.buffer->before_reading = [this, number] { wait_for(number); };
}

void WeightGathers::mark_stale() {
  require(state_ != State::in_flight, "weights do not change while they travel");
  state_ = State::stale;
  started_ = 0;
}

void WeightGathers::begin() {
  if (state_ != State::stale) return;
  state_ = State::in_flight;
  start_ahead_of(-1);
}

void WeightGathers::catch_up(Index chunk) {
  if (state_ != State::in_flight) return;
  for (Index number = 0; number < std::ssize(gathers_) && gathers_[number].chunk <= chunk; ++number)
    start_ahead_of(number);
}

void WeightGathers::finish() {
  begin();
  for (Index number = 0; number < std::ssize(gathers_); ++number) wait_for(number);
  state_ = State::current;
}

void WeightGathers::wait_for(Index number) {
  if (state_ == State::current) return;
  require(state_ == State::in_flight, "updated weights are gathered before they are read");
  start_ahead_of(number);
  gathers_[number].request.wait();
}

void WeightGathers::start_ahead_of(Index number) {
  for (; started_ < std::ssize(gathers_) && (!prefetches_one_bucket_ || started_ <= number + 1);
       ++started_)
    gathers_[started_].request = replicas_.all_gather(gathers_[started_].padded);
}

}  // namespace proa::model
