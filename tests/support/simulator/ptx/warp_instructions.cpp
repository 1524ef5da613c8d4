// Instructions in which the lanes of a warp work together: shuffles, votes and the tensor cores.
// The scheduler has gathered the lanes before any of these runs. tests/gpu/fragment_layouts_test.cu
// checks the matrix layouts against CUTLASS's description of them.
#include <cstring>

#include "support/simulator/half.hpp"
#include "support/simulator/ptx/statement.hpp"

namespace proa::simulator {
namespace {

using U32 = std::uint32_t;

/// `shfl.sync.MODE result[|in_range], value, b, clamp_and_segment, members`
Action shuffle(Statement& statement) {
  const char mode = statement.take_one_of({"up", "down", "bfly", "idx"}).at(0);
  const std::vector<Register> operands = statement.operands;
  const std::size_t value = operands.size() - 4;
  return [=](Warp& warp, LaneMask lanes) {
    PerLane<U32> results{}, in_range{};
    for_each_lane(lanes, [&](int lane) {
      const int b = warp.read<int>(operands[value + 1], lane) & 31;
      const int c = warp.read<int>(operands[value + 2], lane);
      const int segment = c >> 8 & 31;
      const int limit = (lane & segment) | (c & 31 & ~segment);
      int source = (lane & segment) | (b & ~segment);
      if (mode == 'u') source = lane - b;
      if (mode == 'd') source = lane + b;
      if (mode == 'b') source = lane ^ b;
      in_range[lane] = mode == 'u' ? source >= limit : source <= limit;
      if (!in_range[lane]) source = lane;
      if ((lanes >> source & 1U) == 0)
        fault("lane {} shuffles from lane {}, which does not take part", lane, source);
      results[lane] = warp.read<U32>(operands[value], source);
    });
    warp.write(operands[0], lanes, results);
    if (value == 2) warp.write(operands[1], lanes, in_range);
  };
}

Action vote(Statement& statement) {
  const std::string kind = statement.take_one_of({"ballot", "any"});
  return [is_ballot = kind == "ballot", operands = statement.operands](Warp& warp, LaneMask lanes) {
    const LaneMask ayes = warp.where(operands[1]) & lanes;
    warp.fill<U32>(operands[0], lanes, is_ballot ? ayes : ayes != 0);
  };
}

/// Both matrix instructions spread an 8 x 8 tile over a warp in the same way: four lanes share a
/// row, and each holds two neighbouring columns.
int tile_row(int lane) { return lane / 4; }
int tile_column(int lane) { return lane % 4 * 2; }

/// Loads four 8 x 8 tiles of 16-bit values. Lane 8t + r gives the address of row r of tile t.
Action load_matrix(Statement& statement) {
  if (!statement.take("m8n8") || !statement.take("x4") || !statement.take("shared")) unsupported();
  const bool transposes = statement.take("trans");
  return [=, operands = statement.operands, offset = statement.offsets.back()](Warp& warp,
                                                                               LaneMask lanes) {
    std::uint16_t tiles[4][8][8];
    for (int lane = 0; lane < warp_size; ++lane) {
      const auto address = static_cast<U32>(warp.read_address(operands[4], lane) + offset);
      if (address % 16 != 0) fault("misaligned access to 16 bytes at {:#x}", address);
      std::memcpy(tiles[lane / 8][lane % 8],
                  warp.launch->shared.access(warp.thread(lane), address, 16, Use::read), 16);
    }
    for (int tile = 0; tile < 4; ++tile) {
      const auto at = [&](int row, int column) -> U32 {
        return transposes ? tiles[tile][column][row] : tiles[tile][row][column];
      };
      PerLane<U32> pairs;
      for (int lane = 0; lane < warp_size; ++lane) {
        const int row = tile_row(lane), column = tile_column(lane);
        pairs[lane] = at(row, column) | at(row, column + 1) << 16U;
      }
      warp.write(operands[tile], lanes, pairs);
    }
  };
}

/// An 8 x 8 tile of 16-bit values, as one register of each lane holds it.
using Tile = std::array<std::array<float, 8>, 8>;

template <HalfFormat Format>
Tile read_tile(const Warp& warp, Register source) {
  Tile tile;
  for (int lane = 0; lane < warp_size; ++lane) {
    const U32 pair = warp.read<U32>(source, lane);
    tile[tile_row(lane)][tile_column(lane)] = widen(pair & 0xFFFFU, Format);
    tile[tile_row(lane)][tile_column(lane) + 1] = widen(pair >> 16U, Format);
  }
  return tile;
}

Tile transposed(const Tile& tile) {
  Tile result;
  for (int row = 0; row < 8; ++row)
    for (int column = 0; column < 8; ++column) result[column][row] = tile[row][column];
  return result;
}

/// d[16, 8] = a[16, 16] b[16, 8] + c. The four registers of a are its upper left, lower left, upper
/// right and lower right tiles. The two of b are its upper and lower tiles, each transposed. Those
/// of c and d are two columns of the upper tile, then two of the lower.
template <HalfFormat Format>
void multiply_tiles(Warp& warp, const std::vector<Register>& operands) {
  const Register *d = operands.data(), *a = d + 4, *b = a + 4, *c = b + 2;
  std::array<Tile, 2> products{};
  for (int depth = 0; depth < 2; ++depth) {
    const Tile right = transposed(read_tile<Format>(warp, b[depth]));
    for (int band = 0; band < 2; ++band) {
      const Tile left = read_tile<Format>(warp, a[2 * depth + band]);
      for (int row = 0; row < 8; ++row)
        for (int k = 0; k < 8; ++k)
#pragma omp simd
          for (int column = 0; column < 8; ++column)
            products[band][row][column] += left[row][k] * right[k][column];
    }
  }
  std::array<PerLane<float>, 4> results;
  for (int i = 0; i < 4; ++i)
    for (int lane = 0; lane < warp_size; ++lane)
      results[i][lane] =
          warp.read<float>(c[i], lane) + products[i / 2][tile_row(lane)][tile_column(lane) + i % 2];
  for (int i = 0; i < 4; ++i) warp.write(d[i], all_lanes, results[i]);
  warp.launch->counts.tensor_core_flops += 2 * 16 * 8 * 16;
}

Action multiply_accumulate(Statement& statement) {
  const bool known = statement.take("m16n8k16") && statement.take("row") && statement.take("col") &&
                     statement.types.at(0) == "f32" && statement.operands.size() == 14;
  if (!known) unsupported();
  const auto multiply = statement.types.at(1) == "bf16" ? multiply_tiles<HalfFormat::bf16>
                                                        : multiply_tiles<HalfFormat::f16>;
  return [=, operands = statement.operands](Warp& warp, LaneMask) { multiply(warp, operands); };
}

/// The scheduler handles the block's barrier itself, so this is the warp's.
Action warp_barrier(Statement& statement) {
  if (!statement.take("warp")) unsupported();
  return [](Warp& warp, LaneMask) { warp.launch->shared.warp_barrier(warp.index); };
}

}  // namespace

InstructionSet warp_instructions() {
  return {{"shfl", shuffle},
          {"vote", vote},
          {"ldmatrix", load_matrix},
          {"mma", multiply_accumulate},
          {"bar", warp_barrier}};
}

}  // namespace proa::simulator
