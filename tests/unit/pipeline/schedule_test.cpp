#include "pipeline/schedule.hpp"

#include <map>

#include "support/environment.hpp"
#include "support/properties.hpp"
#include "support/stream_order.hpp"

namespace proa::testing {
namespace {

/// What NCCL would see of a stage's schedule. A message is labelled with the boundary that it
/// crosses, its direction and its micro-batch.
Stream transfers_of(const pipeline::PipelineSchedule& schedule, int stage, int stages) {
  using Kind = pipeline::Operation::Kind;
  Stream stream;
  bool is_in_group = false;
  for (const pipeline::Operation& operation : schedule) {
    if (!std::exchange(is_in_group, operation.transfers()) || operation.starts_group)
      stream.emplace_back();
    if (!operation.transfers()) continue;
    const Kind kind = operation.kind;
    const bool sends = kind == Kind::send_output || kind == Kind::send_gradient;
    const bool is_at_end = kind == Kind::send_output || kind == Kind::receive_gradient;
    const Index boundary = operation.chunk * stages + stage + (is_at_end ? 1 : 0);
    const Index label = 2 * (1000 * boundary + operation.micro_batch) + (sends == is_at_end);
    stream.back().push_back({(stage + (is_at_end ? 1 : stages - 1)) % stages, sends, 0,
                             static_cast<std::size_t>(label)});
  }
  return stream;
}

/// The operations that one micro-batch needs in one chunk of the model, in their order.
std::vector<pipeline::Operation::Kind> life_in(Index chunk, Index chunks, bool trains,
                                               bool defers) {
  using Kind = pipeline::Operation::Kind;
  std::vector<Kind> life;
  if (chunk > 0) life.push_back(Kind::receive_input);
  life.push_back(Kind::forward);
  if (chunk + 1 < chunks) life.push_back(Kind::send_output);
  if (!trains) return life;
  if (chunk + 1 < chunks) life.push_back(Kind::receive_gradient);
  life.push_back(Kind::backward);
  if (chunk > 0) life.push_back(Kind::send_gradient);
  if (defers) life.push_back(Kind::weight_gradients);
  return life;
}

RC_GTEST_PROP(Schedule, OfAnyShapeDoesEverythingInOrderAndCannotDeadlock, ()) {
  const auto draw = [](int least, int most) {
    return *rc::gen::resize(100, rc::gen::inRange(least, most + 1));
  };
  const int stages = draw(2, 7), chunks = draw(1, 4), micro_batches = draw(1, 16);
  const bool trains = draw(0, 3) > 0;
  const std::vector<pipeline::PipelineSchedule> schedules = pipeline::make_schedules(
      {stages, chunks, micro_batches},
      trains ? pipeline::Passes::forward_and_backward : pipeline::Passes::forward_only);
  std::vector<Stream> streams;
  for (int stage = 0; stage < stages; ++stage) {
    const int deferred = draw(0, 3);
    const pipeline::PipelineSchedule schedule =
        pipeline::defer_weight_gradients(schedules[stage], deferred);
    std::map<std::pair<Index, Index>, std::vector<pipeline::Operation::Kind>> lives;
    for (const pipeline::Operation& operation : schedule)
      lives[{operation.chunk, operation.micro_batch}].push_back(operation.kind);
    RC_ASSERT(std::ssize(lives) == Index{chunks} * micro_batches);
    for (const auto& [key, life] : lives) {
      const bool is_right =
          life == life_in(key.first * stages + stage, Index{stages} * chunks, trains, deferred > 0);
      RC_ASSERT(is_right);
    }
    streams.push_back(transfers_of(schedule, stage, stages));
  }
  RC_ASSERT(all_finish(streams));
}

/// The most micro-batches at once that have had the first kind of operation and not yet the second.
Index most_between(const pipeline::PipelineSchedule& schedule, pipeline::Operation::Kind opens,
                   pipeline::Operation::Kind closes) {
  Index now = 0, most = 0;
  for (const pipeline::Operation& operation : schedule) {
    if (operation.kind == opens) most = std::max(most, ++now);
    if (operation.kind == closes) --now;
  }
  EXPECT_EQ(now, 0);
  return most;
}

TEST(Schedule, OneForwardOneBackwardBoundsWhatIsInFlight) {
  using Kind = pipeline::Operation::Kind;
  for (int stages = 1; stages <= 8; ++stages) {
    for (Index micro_batches = 0; micro_batches <= 10; ++micro_batches) {
      const std::vector<pipeline::PipelineSchedule> plain = pipeline::make_schedules(
          {stages, 1, micro_batches}, pipeline::Passes::forward_and_backward);
      std::vector<Stream> streams;
      for (int stage = 0; stage < stages; ++stage) {
        streams.push_back(transfers_of(plain[stage], stage, stages));
        EXPECT_EQ(most_between(plain[stage], Kind::forward, Kind::backward),
                  std::min<Index>(stages - stage, micro_batches));
        EXPECT_EQ(most_between(pipeline::defer_weight_gradients(plain[stage], stage + 1),
                               Kind::backward, Kind::weight_gradients),
                  std::min<Index>(stage + 1, micro_batches));
      }
      EXPECT_TRUE(all_finish(streams)) << stages << " " << micro_batches;
    }
  }
}

}  // namespace
}  // namespace proa::testing
