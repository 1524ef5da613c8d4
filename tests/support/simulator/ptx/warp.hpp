// The state that PTX instructions work on.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <type_traits>
#include <vector>

#include "support/simulator/device_memory.hpp"
#include "support/simulator/launch_log.hpp"
#include "support/simulator/ptx/shared_memory.hpp"

namespace proa::simulator {

constexpr int warp_size = 32;

/// One bit for each lane.
using LaneMask = std::uint32_t;
constexpr LaneMask all_lanes = ~LaneMask{0};

template <class T>
using PerLane = std::array<T, warp_size>;

template <class Body>
void for_each_lane(LaneMask lanes, const Body& body) {
  if (lanes == all_lanes) {
    // This form vectorises.
    for (int lane = 0; lane < warp_size; ++lane) body(lane);
  } else {
    for (; lanes != 0; lanes &= lanes - 1) body(std::countr_zero(lanes));
  }
}

/// A place in a warp's register file. Constants live there too. A 64-bit register takes two slots,
/// with the low half first, so that a narrower instruction can read it like any other.
struct Register {
  int slot = 0;
  bool is_64_bit = false;
  bool is_predicate = false;
};

/// What all the warps of a launch have in common.
struct LaunchState {
  DeviceOperation& operation;
  std::vector<std::byte> parameters;
  /// Of the block that is running.
  SharedMemory shared;
  Counts counts;
  /// See launch_log.hpp.
  bool drops_stores = false;
};

struct Warp {
  /// A cp.async that its thread has not yet waited for.
  struct PendingCopy {
    int lane;
    std::uint32_t offset;
    std::size_t bytes;
  };

  LaunchState* launch = nullptr;
  /// Its number in the block.
  int index = 0;
  std::vector<PerLane<std::uint32_t>> registers;
  PerLane<std::vector<std::byte>> local_memory;
  std::vector<PendingCopy> pending_copies;

  int thread(int lane) const { return index * warp_size + lane; }

  template <class T>
  T read(Register source, int lane) const {
    const std::uint32_t low = registers[source.slot][lane];
    if constexpr (sizeof(T) == 8)
      return std::bit_cast<T>(std::uint64_t{registers[source.slot + 1][lane]} << 32U | low);
    else if constexpr (sizeof(T) == 4)
      return std::bit_cast<T>(low);
    else
      return static_cast<T>(low);
  }

  /// Addresses in shared memory may be held in 32 bits.
  Address read_address(Register source, int lane) const {
    return source.is_64_bit ? read<Address>(source, lane) : read<std::uint32_t>(source, lane);
  }

  /// The lanes in which a predicate is true.
  LaneMask where(Register predicate) const {
    LaneMask lanes = 0;
    for (int lane = 0; lane < warp_size; ++lane)
      lanes |= (registers[predicate.slot][lane] & 1U) << lane;
    return lanes;
  }

  /// A narrow integer is extended to the register's width, by its sign if it has one.
  template <class T>
  void write(Register target, LaneMask lanes, const PerLane<T>& values) {
    const auto write_word = [&](int word) {
      PerLane<std::uint32_t>& slot = registers[target.slot + word];
      for_each_lane(lanes, [&](int lane) {
        slot[lane] = static_cast<std::uint32_t>(as_64_bits(values[lane]) >> (32 * word));
      });
    };
    write_word(0);
    if (target.is_64_bit) write_word(1);
  }

  template <class T>
  void fill(Register target, LaneMask lanes, T value) {
    PerLane<T> values;
    values.fill(value);
    write(target, lanes, values);
  }

 private:
  template <class T>
  static std::uint64_t as_64_bits(T value) {
    if constexpr (std::is_same_v<T, float>)
      return std::bit_cast<std::uint32_t>(value);
    else if constexpr (std::is_same_v<T, double>)
      return std::bit_cast<std::uint64_t>(value);
    else
      return static_cast<std::uint64_t>(value);  // NOLINT(bugprone-signed-char-misuse)
  }
};

}  // namespace proa::simulator
