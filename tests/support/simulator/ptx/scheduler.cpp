// Runs a grid one block at a time, and a block one warp at a time from barrier to barrier.
#include "support/simulator/ptx/scheduler.hpp"

#include <cmath>
#include <cstring>
#include <numbers>

#include "support/simulator/settings.hpp"

namespace proa::simulator {
namespace {

/// Moves the lanes of one warp through a kernel. Lanes that branch apart form separate paths. The
/// path that is furthest behind goes first, and paths that reach the same instruction join again.
class WarpRunner {
 public:
  Warp warp;

  void start(const Kernel& kernel, LaneMask lanes) {
    kernel_ = &kernel;
    live_ = lanes;
    paths_ = {{0, lanes, State::ready}};
    warp.pending_copies.clear();
  }

  int live_threads() const { return std::popcount(live_); }

  /// Returns once every lane has ended or has reached the block's barrier.
  void run_to_barrier() {
    wake(State::at_block_barrier);
    for (;;) {
      const auto next = std::ranges::find(paths_, State::ready, &Path::state);
      if (next == paths_.end()) break;
      const Path path = *next;
      const auto following = paths_.erase(next);
      run(path, following == paths_.end() ? -1 : following->place);
    }
    if (std::ranges::count(paths_, State::waiting_for_lanes, &Path::state) > 0)
      fault("lanes wait at a .sync instruction for others that never come");
  }

 private:
  enum class State { ready, waiting_for_lanes, at_block_barrier };

  struct Path {
    int place;
    LaneMask lanes;
    State state;
  };

  void wake(State sleeping) {
    for (Path& path : paths_)
      if (path.state == sleeping) path.state = State::ready;
  }

  /// Keeps the paths in order of place.
  void park(int place, LaneMask lanes, State state = State::ready) {
    if (lanes == 0) return;
    for (Path& other : paths_) {
      const bool same_side_of_barrier =
          (other.state == State::at_block_barrier) == (state == State::at_block_barrier);
      if (other.place != place || !same_side_of_barrier) continue;
      other = {place, other.lanes | lanes, state == State::at_block_barrier ? state : State::ready};
      return;
    }
    paths_.insert(std::ranges::upper_bound(paths_, place, {}, &Path::place), {place, lanes, state});
  }

  /// Runs a path until it branches, has to wait, or reaches `meeting_place`.
  void run(const Path& path, int meeting_place) {
    using Flow = Instruction::Flow;
    FaultContext& context = fault_context();
    for (int place = path.place;; ++place) {
      if (place == meeting_place && place != path.place) return park(place, path.lanes);
      const Instruction& instruction = kernel_->code[place];
      context.instruction = instruction.text;
      LaneMask active = path.lanes;
      if (instruction.guard)
        active &= warp.where(*instruction.guard) ^ (instruction.guard_is_negated ? all_lanes : 0);
      if (active != 0 && instruction.members) {
        const auto members = warp.read<LaneMask>(*instruction.members, std::countr_zero(active));
        if ((members & live_ & ~active) != 0)
          return park(place, path.lanes, State::waiting_for_lanes);
      }
      if (!instruction.is_free) ++warp.launch->counts.instructions;
      if (active == 0) continue;
      if (instruction.flow == Flow::next) {
        instruction.action(warp, active);
        continue;
      }
      park(place + 1, path.lanes & ~active);
      if (instruction.flow == Flow::branch) return park(instruction.target, active);
      if (instruction.flow == Flow::block_barrier)
        return park(place + 1, active, State::at_block_barrier);
      live_ &= ~active;
      return wake(State::waiting_for_lanes);
    }
  }

  const Kernel* kernel_ = nullptr;
  LaneMask live_ = 0;
  std::vector<Path> paths_;
};

std::array<unsigned, 3> coordinates(std::uint64_t index, const dim3& size) {
  return {static_cast<unsigned>(index % size.x), static_cast<unsigned>(index / size.x % size.y),
          static_cast<unsigned>(index / size.x / size.y)};
}

class BlockRunner {
 public:
  BlockRunner(const Kernel& kernel, const LaunchShape& shape, LaunchState& launch)
      : kernel_(kernel),
        shape_(shape),
        launch_(launch),
        threads_(static_cast<int>(shape.block.x * shape.block.y * shape.block.z)),
        runners_((threads_ + warp_size - 1) / warp_size) {
    for (int index = 0; index < std::ssize(runners_); ++index) prepare(runners_[index].warp, index);
  }

  void run(std::uint64_t block) {
    launch_.shared.reset(kernel_.static_shared_bytes + shape_.dynamic_shared_bytes);
    for (WarpRunner& runner : runners_) {
      fill_axes(runner.warp, block_index_slot, coordinates(block, shape_.grid));
      const int lanes = std::min(warp_size, threads_ - runner.warp.thread(0));
      runner.start(kernel_, all_lanes >> (warp_size - lanes));
    }
    for (;;) {
      int waiting = 0;
      for (WarpRunner& runner : runners_) {
        runner.run_to_barrier();
        waiting += runner.live_threads();
      }
      if (waiting == 0) return;
      if (waiting < threads_)
        fault("only {} of a block's {} threads reach a barrier", waiting, threads_);
      launch_.shared.block_barrier();
    }
  }

 private:
  static void fill_axes(Warp& warp, int slot, const std::array<unsigned, 3>& values) {
    for (int axis = 0; axis < 3; ++axis) warp.registers[slot + axis].fill(values[axis]);
  }

  void prepare(Warp& warp, int index) const {
    warp.launch = &launch_;
    warp.index = index;
    warp.registers.resize(kernel_.register_slots);
    for (const auto& [value, place] : kernel_.constants) warp.fill(place, all_lanes, value);
    fill_axes(warp, block_size_slot, {shape_.block.x, shape_.block.y, shape_.block.z});
    fill_axes(warp, grid_size_slot, {shape_.grid.x, shape_.grid.y, shape_.grid.z});
    for (int lane = 0; lane < warp_size; ++lane) {
      warp.local_memory[lane].resize(kernel_.local_bytes);
      warp.registers[lane_slot][lane] = lane;
      const std::array thread = coordinates(warp.thread(lane), shape_.block);
      for (int axis = 0; axis < 3; ++axis)
        warp.registers[thread_index_slot + axis][lane] = thread[axis];
    }
  }

  const Kernel& kernel_;
  const LaunchShape& shape_;
  LaunchState& launch_;
  int threads_;
  std::vector<WarpRunner> runners_;
};

/// Runs blocks from all over the grid until enough work has been seen, and scales their counts up.
/// Steps of the golden ratio never fall in with a pattern in the grid, such as attention's tiles.
void count_sample(BlockRunner& runner, std::uint64_t blocks, Counts& counts) {
  constexpr double enough_instructions = 50'000;
  constexpr std::uint64_t least_blocks = 2;
  static double position = 0;
  std::uint64_t sampled = 0;
  for (; sampled < least_blocks || counts.instructions < enough_instructions; ++sampled) {
    position = std::fmod(position + std::numbers::phi, 1);
    runner.run(static_cast<std::uint64_t>(position * static_cast<double>(blocks)));
  }
  const double scale = static_cast<double>(blocks) / static_cast<double>(sampled);
  counts = {.instructions = scale * counts.instructions,
            .tensor_core_flops = scale * counts.tensor_core_flops,
            .bytes = scale * counts.bytes,
            .wide_bytes = scale * counts.wide_bytes};
}

}  // namespace

void run_kernel(const Kernel& kernel, const LaunchShape& shape, void* const* arguments) {
  DeviceOperation operation(shape.stream, kernel.name);
  LaunchState launch{operation, std::vector<std::byte>(kernel.parameter_bytes)};
  for (const auto& [offset, bytes] : kernel.parameters)
    std::memcpy(&launch.parameters[offset], *arguments++, bytes);
  // A launch of a single thread is Kokkos asking which chip it runs on, and needs its answer.
  launch.drops_stores = settings().only_counts() && shape.block.x * shape.block.y > 1;

  BlockRunner runner(kernel, shape, launch);
  const std::uint64_t blocks = std::uint64_t{shape.grid.x} * shape.grid.y * shape.grid.z;
  if (settings().only_counts() && blocks > 4) {
    count_sample(runner, blocks, launch.counts);
  } else {
    // Backwards, since CUDA promises no order and a kernel might rely on the obvious one.
    for (std::uint64_t block = blocks; block-- > 0;) runner.run(block);
  }
  log_launch(kernel.name, launch.counts);
}

}  // namespace proa::simulator
