#include "train/run/slow_ranks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <span>

#include "base/words.hpp"

namespace proa::train {
namespace {

constexpr double slow_ratio = 1.15;
constexpr int stretches_to_warn = 3;

/// Of an even number it takes the lower one, so that of two peers the faster sets the standard.
double lower_median(std::vector<double> values) {
  const auto middle = values.begin() + (std::ssize(values) - 1) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

/// How many times longer than usual each peer took. A rank that merely had more to do is not slow,
/// and nor is one that had so little that its fixed costs show. So it is the lesser of two ratios.
std::vector<double> slowness_of(std::span<const SlowRankDetector::Work> peers) {
  std::vector<double> seconds, seconds_a_flop;
  for (const SlowRankDetector::Work& work : peers) {
    if (work.flops == 0) continue;
    seconds.push_back(work.seconds);
    seconds_a_flop.push_back(work.seconds / work.flops);
  }
  std::vector<double> ratios(peers.size());
  if (seconds.empty()) return ratios;
  const double usual = lower_median(seconds), usual_a_flop = lower_median(seconds_a_flop);
  for (std::size_t i = 0; i < peers.size(); ++i)
    if (const auto [time, flops] = peers[i]; flops > 0)
      ratios[i] = std::min(time / usual, time / flops / usual_a_flop);
  return ratios;
}

}  // namespace

std::string describe_ranks(const std::vector<int>& ranks, const std::vector<std::string>& hosts) {
  constexpr std::size_t most_runs = 8;
  std::vector<std::string> runs;
  std::size_t next = 0;
  while (next < ranks.size() && runs.size() < most_runs) {
    const int first = ranks[next];
    int last = first;
    while (++next < ranks.size() && ranks[next] == last + 1 && hosts[last + 1] == hosts[first])
      ++last;
    runs.push_back(fmt::format("{}{} on {}", first, last > first ? fmt::format("-{}", last) : "",
                               hosts[first]));
  }
  if (next < ranks.size()) runs.push_back(fmt::format("and {} more", ranks.size() - next));
  return (ranks.size() == 1 ? "rank " : "ranks ") + join(runs);
}

SlowRankDetector::SlowRankDetector(std::vector<std::string> hosts, Index ranks_a_stage)
    : hosts_(std::move(hosts)), ranks_a_stage_(ranks_a_stage), streaks_(hosts_.size()) {}

std::string SlowRankDetector::observe(const std::vector<Work>& ranks) {
  std::vector<int> slow;
  double worst_ratio = 0;
  bool is_news = false;
  for (int rank = 0; rank < std::ssize(ranks);) {
    for (const double ratio : slowness_of(std::span(ranks).subspan(rank, ranks_a_stage_))) {
      streaks_[rank] = ratio > slow_ratio ? streaks_[rank] + 1 : 0;
      is_news = is_news || streaks_[rank] == stretches_to_warn;
      if (streaks_[rank] >= stretches_to_warn) {
        slow.push_back(rank);
        worst_ratio = std::max(worst_ratio, ratio);
      }
      ++rank;
    }
  }
  return is_news ? describe(slow, worst_ratio) : "";
}

std::string SlowRankDetector::describe(const std::vector<int>& slow, double worst_ratio) const {
  std::map<std::string, Index> slow_on_host;
  for (const int rank : slow) ++slow_on_host[hosts_[rank]];
  std::vector<std::string> slow_hosts;
  for (const auto& [host, count] : slow_on_host)
    if (count == std::ranges::count(hosts_, host)) slow_hosts.push_back(host);
  return fmt::format(
      "{} {} {:.0f}% longer to compute than {} peers, step after step, and the whole job waits.{}",
      describe_ranks(slow, hosts_), slow.size() == 1 ? "takes" : "take up to",
      100 * (worst_ratio - 1), slow.size() == 1 ? "its" : "their",
      slow_hosts.empty()
          ? ""
          : fmt::format(" Every rank on {} is slow; Slurm's --exclude avoids a host.",
                        join(slow_hosts)));
}

}  // namespace proa::train
