// A block's shared memory, which reports accesses that lack a barrier between them.
//
// The simulator runs one warp at a time, so a missing barrier might change no result. Instead, each
// 4-byte word remembers who last wrote and read it, and when.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "support/simulator/device_memory.hpp"

namespace proa::simulator {

class SharedMemory {
 public:
  /// Starts a new block, for which nothing has been written.
  void reset(std::size_t bytes);

  std::byte* access(int thread, std::uint32_t offset, std::size_t bytes, Use use);

  /// A cp.async is a write that may land at any time until its thread waits for it.
  std::byte* start_copy(int thread, std::uint32_t offset, std::size_t bytes);
  void finish_copy(std::uint32_t offset, std::size_t bytes);

  void block_barrier() { last_block_barrier_ = ++now_; }
  void warp_barrier(int warp) { last_warp_barrier_[warp] = ++now_; }

 private:
  static constexpr int nobody = -1;

  struct Touch {
    int thread = nobody;
    std::uint32_t time = 0;
  };

  struct Word {
    Touch write;
    /// The first read since the last barrier. Warps run in turn, so it is the oldest warp's.
    Touch read;
    bool copy_in_flight = false;
  };

  bool is_unordered(const Touch& earlier, int thread) const;

  std::vector<std::byte> data_;
  std::vector<Word> words_;
  /// Time advances at each barrier.
  std::uint32_t now_ = 0;
  std::uint32_t last_block_barrier_ = 0;
  std::array<std::uint32_t, 32> last_warp_barrier_{};
};

}  // namespace proa::simulator
