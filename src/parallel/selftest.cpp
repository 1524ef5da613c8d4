#include "parallel/selftest.hpp"

#include <algorithm>

namespace proa::parallel {
namespace {

// This exceeds the size at which MPI and NCCL change their protocols.
constexpr int test_length = 300'001;

/// Small whole numbers, so that every sum is exact.
std::vector<float> pattern(int factor) {
  std::vector<float> values(test_length);
  for (int i = 0; i < test_length; ++i) values[i] = static_cast<float>(factor * (i % 7 + 1));
  return values;
}

int factor_of(int rank) { return rank % 100 + 1; }

}  // namespace

std::vector<TwinCheck> check_communication(const ComputeContext& context) {
  const Grid grid = context.grid({});
  const Communicator& ranks = grid.data;
  const auto own = [&] { return grid.device.upload(pattern(factor_of(ranks.rank())), 1); };
  const auto judge = [&](const char* name, const Tensor& result, int factor) {
    return TwinCheck{name, grid.device.download(result) == pattern(factor) ? 0.0 : 1.0, 0};
  };
  const Tensor summed = own(), spread = own(), arrived = own();
  const int last = ranks.size() - 1, before = (ranks.rank() + last) % ranks.size();
  ranks.all_reduce(summed).wait();
  ranks.broadcast(spread, last).wait();
  ranks.exchange({{own(), (ranks.rank() + 1) % ranks.size()}}, {{arrived, before}}).wait();
  int total = 0;
  for (int rank = 0; rank <= last; ++rank) total += factor_of(rank);
  return {judge("sum over the ranks", summed, total), judge("broadcast", spread, factor_of(last)),
          judge("ring of messages", arrived, factor_of(before))};
}

}  // namespace proa::parallel
