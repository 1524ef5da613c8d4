#include "emulated_gpu.hpp"

#include <array>
#include <boost/context/fiber.hpp>
#include <cstring>
#include <stdexcept>
#include <vector>

#include "kernels/cuda/attention/tiles.hpp"

namespace proa::testing {
namespace {

using Fibre = boost::context::fiber;

enum class Stop { end, barrier, shuffle, load, load_transposed, multiply };

struct Copy {
  void* to;
  const void* from;  // null for zeros
  int bytes;
};

struct Thread {
  Fibre fibre, scheduler;
  Stop stop = Stop::end;
  const void* input = nullptr;
  void* output = nullptr;
  int lane_bits = 0;
  std::vector<Copy> copies;
};

struct Block {
  int number = 0;
  int running = 0;
  std::vector<std::byte> shared;
  std::array<Thread, cuda::block_threads> threads;
  const char* fault = nullptr;
};

Block* the_block = nullptr;

Thread& self() { return the_block->threads.at(the_block->running); }

// Faults are only noted here, since an exception cannot leave a fibre.
bool expect(bool condition, const char* fault) {
  if (!condition && !the_block->fault) the_block->fault = fault;
  return condition;
}

bool aligned(const void* address, int bytes) {
  return expect(reinterpret_cast<std::uintptr_t>(address) % bytes == 0, "a misaligned access");
}

bool in_shared(const void* address, int bytes) {
  const auto* first = static_cast<const std::byte*>(address);
  const std::vector<std::byte>& shared = the_block->shared;
  return aligned(address, bytes) &&
         expect(first >= shared.data() && first + bytes <= shared.data() + shared.size(),
                "an access outside shared memory");
}

void pause_at(Stop stop, const void* input = nullptr, void* output = nullptr) {
  Thread& thread = self();
  thread.stop = stop;
  thread.input = input;
  thread.output = output;
  thread.scheduler = std::move(thread.scheduler).resume();
}

/// ldmatrix: lanes 8m to 8m + 7 name the rows of matrix m. Lane l gets, of each matrix, elements
/// 2 (l % 4) and the next of row l / 4; or of that column, if transposed.
void load_fragments(Thread* lanes, bool transposed) {
  for (int lane = 0; lane < 32; ++lane)
    if (!in_shared(lanes[lane].input, 16)) return;
  for (int lane = 0; lane < 32; ++lane) {
    std::uint16_t halves[8];
    for (int i = 0; i < 8; ++i) {
      const int line = lane / 4, place = 2 * (lane % 4) + i % 2;
      const auto* row =
          static_cast<const std::uint16_t*>(lanes[8 * (i / 2) + (transposed ? place : line)].input);
      halves[i] = row[transposed ? line : place];
    }
    std::memcpy(lanes[lane].output, halves, sizeof halves);
  }
}

/// mma.m16n8k16, with the manual's formulas for the row and column of each register.
void multiply(Thread* lanes) {
  float a[16][16], b[16][8], products[16][8] = {};
  for (int lane = 0; lane < 32; ++lane) {
    const int group = lane >> 2, member = lane % 4;
    const auto* values = static_cast<const float*>(lanes[lane].input);
    for (int i = 0; i < 8; ++i) {
      const bool upper = i < 2 || (i >= 4 && i < 6);
      a[upper ? group : group + 8][member * 2 + (i & 1) + (i < 4 ? 0 : 8)] = values[i];
    }
    for (int i = 0; i < 4; ++i) b[member * 2 + (i & 1) + (i < 2 ? 0 : 8)][group] = values[8 + i];
  }
  for (int row = 0; row < 16; ++row)
    for (int k = 0; k < 16; ++k)
      for (int column = 0; column < 8; ++column) products[row][column] += a[row][k] * b[k][column];
  for (int lane = 0; lane < 32; ++lane)
    for (int i = 0; i < 4; ++i)
      static_cast<float*>(lanes[lane].output)[i] +=
          products[(lane >> 2) + (i < 2 ? 0 : 8)][lane % 4 * 2 + (i & 1)];
}

/// Runs a warp up to its next barrier, or to its end.
Stop run_warp(int warp) {
  Thread* lanes = &the_block->threads.at(32 * warp);
  while (true) {
    for (int lane = 0; lane < 32; ++lane) {
      the_block->running = 32 * warp + lane;
      lanes[lane].fibre = std::move(lanes[lane].fibre).resume();
      expect(lanes[lane].stop == lanes[0].stop, "a warp diverged at a warp-wide instruction");
    }
    const Stop stop = the_block->fault ? Stop::end : lanes[0].stop;
    if (stop == Stop::end || stop == Stop::barrier) return stop;
    if (stop == Stop::multiply) multiply(lanes);
    if (stop == Stop::load || stop == Stop::load_transposed)
      load_fragments(lanes, stop == Stop::load_transposed);
    for (int lane = 0; lane < 32 && stop == Stop::shuffle; ++lane)
      std::memcpy(lanes[lane].output, lanes[lane ^ lanes[lane].lane_bits].input, sizeof(float));
  }
}

}  // namespace

void EmulatedGpu::run_blocks(int blocks, std::size_t shared_bytes,
                             const std::function<void(void*)>& thread_body) {
  constexpr int warps = cuda::block_threads / 32;
  for (int number = 0; number < blocks; ++number) {
    Block block{.number = number, .shared = std::vector(shared_bytes, std::byte{0xFF})};
    the_block = &block;
    for (Thread& thread : block.threads)
      thread.fibre = Fibre([&](Fibre&& scheduler) {
        thread.scheduler = std::move(scheduler);
        thread_body(block.shared.data());
        expect(thread.copies.empty(), "a thread ended with copies under way");
        thread.stop = Stop::end;
        return std::move(thread.scheduler);
      });
    for (int waiting = warps; waiting == warps;) {
      waiting = 0;
      for (int turn = 0; turn < warps; ++turn)
        waiting += run_warp(warps_reversed ? warps - 1 - turn : turn) == Stop::barrier ? 1 : 0;
      expect(waiting == 0 || waiting == warps, "some warps missed a barrier");
    }
    if (block.fault) throw std::runtime_error(block.fault);
  }
}

int EmulatedGpu::thread() { return the_block->running; }
int EmulatedGpu::block() { return the_block->number; }
void EmulatedGpu::barrier() { pause_at(Stop::barrier); }

float EmulatedGpu::from_lane_xor(float value, int bits) {
  float result = 0;
  self().lane_bits = bits;
  pause_at(Stop::shuffle, &value, &result);
  return result;
}

void EmulatedGpu::queue_copy(void* to, const void* from, int bytes, bool present) {
  if (!in_shared(to, bytes) || !aligned(from, bytes)) return;
  std::memset(to, 0xFF, bytes);
  self().copies.push_back({to, present ? from : nullptr, bytes});
}

void EmulatedGpu::finish_copies() {
  for (const auto& [to, from, bytes] : self().copies)
    from ? std::memcpy(to, from, bytes) : std::memset(to, 0, bytes);
  self().copies.clear();
}

void EmulatedGpu::load_matrices(const void* row, std::uint32_t (&to)[4]) {
  pause_at(Stop::load, row, to);
}

void EmulatedGpu::load_transposed(const void* row, std::uint32_t (&to)[4]) {
  pause_at(Stop::load_transposed, row, to);
}

void EmulatedGpu::multiply_fragments(const float* values, float* c) {
  pause_at(Stop::multiply, values, c);
}

void EmulatedGpu::store_pair(void* to, std::uint32_t pair) {
  if (aligned(to, sizeof pair)) std::memcpy(to, &pair, sizeof pair);
}

}  // namespace proa::testing
