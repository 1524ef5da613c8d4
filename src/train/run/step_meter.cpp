#include "train/run/step_meter.hpp"

#include <algorithm>
#include <array>

#include "base/console.hpp"
#include "parallel/job.hpp"

namespace proa::train {
namespace {

double seconds_computing(const StepTimes& times) {
  return std::max(times.seconds - times.communicating - times.waiting_for_data, 0.0);
}

}  // namespace

StepMeter::StepMeter(const parallel::Grid& grid, double peak_rate)
    : grid_(grid),
      peak_rate_(peak_rate),
      detector_(grid.world.all_gather(parallel::host_name()),
                grid.world.size() / grid.pipeline.size()) {}

void StepMeter::add(const StepResult& result, const StepTimes& times) {
  ++unlogged_.steps;
  unlogged_.tokens += result.tokens;
  unlogged_.replica_flops += result.replica_flops;
  unlogged_.times.seconds += times.seconds;
  unlogged_.times.communicating += times.communicating;
  unlogged_.times.waiting_for_data += times.waiting_for_data;
  tokens_per_second_ = unlogged_.tokens / unlogged_.times.seconds;

  stretch_.seconds += seconds_computing(times);
  stretch_.flops += result.replica_flops;
  constexpr Index steps_between_looks = 5;
  if (++steps_ % steps_between_looks == 0) look_for_slow_ranks();
}

void StepMeter::look_for_slow_ranks() {
  // A shorter stretch would be mostly the operating system's noise.
  constexpr double least_seconds = 2;
  const parallel::Communicator& world = grid_.world;
  if (world.size() == grid_.pipeline.size() || world.max(stretch_.seconds) < least_seconds) return;
  const Index count = world.size();
  std::vector<double> figures(2 * count);
  figures[world.rank()] = stretch_.seconds;
  figures[count + world.rank()] = stretch_.flops;
  stretch_ = {};
  world.all_reduce(figures);
  if (world.rank() != 0) return;
  std::vector<SlowRankDetector::Work> ranks;
  for (Index rank = 0; rank < count; ++rank)
    ranks.push_back({figures[rank], figures[count + rank]});
  if (const std::string warning = detector_.observe(ranks); !warning.empty())
    note("Warning: {}", warning);
}

void StepMeter::fill_in(checkpoint::MetricEntry& entry, double seconds_saving) {
  const Interval interval = std::exchange(unlogged_, {});
  const StepTimes& times = interval.times;
  std::array sums{interval.replica_flops,
                  times.seconds,
                  seconds_computing(times),
                  times.communicating,
                  times.waiting_for_data,
                  seconds_saving - std::exchange(seconds_saving_logged_, seconds_saving)};
  grid_.world.all_reduce(sums);
  for (double& sum : sums) sum /= static_cast<double>(grid_.world.size() * interval.steps);
  const auto [replica_flops, seconds, computing, communicating, waiting, saving] = sums;
  entry.values.insert(entry.values.end(),
                      {{"tokens_per_s", tokens_per_second_},
                       {"mfu", replica_flops * grid_.data.size() / seconds / peak_rate_},
                       {"compute_s", computing},
                       {"communication_s", communicating},
                       {"data_wait_s", waiting},
                       {"save_s", saving}});
}

}  // namespace proa::train
