// Loads, stores and asynchronous copies.
#include <cstring>

#include "support/simulator/ptx/statement.hpp"

namespace proa::simulator {
namespace {

/// A generic address carries its space in its top byte, which is zero for global memory.
enum class Space : Address { global, shared, local, parameter, generic };
constexpr unsigned space_shift = 56;

Space take_space(Statement& statement) {
  if (statement.take("global") || statement.take("const")) return Space::global;
  if (statement.take("shared")) return Space::shared;
  if (statement.take("local")) return Space::local;
  if (statement.take("param")) return Space::parameter;
  return Space::generic;
}

/// An operand in square brackets.
struct Pointer {
  Pointer(const Statement& statement, std::size_t operand, Space named_space)
      : base(statement.operands.at(operand)),
        offset(statement.offsets.at(operand)),
        space(named_space) {}

  PerLane<Address> addresses(const Warp& warp, LaneMask lanes, std::size_t alignment) const {
    PerLane<Address> result;
    LaneMask misaligned = 0;
    for (int lane = 0; lane < warp_size; ++lane) {
      result[lane] = warp.read_address(base, lane) + offset;
      misaligned |= LaneMask{(result[lane] & (alignment - 1)) != 0} << lane;
    }
    for_each_lane(misaligned & lanes, [&](int lane) {
      fault("misaligned access to {} bytes at {:#x}", alignment, result[lane]);
    });
    return result;
  }

  Register base;
  std::int64_t offset;
  Space space;
};

std::byte* access_private(std::vector<std::byte>& memory, Address offset, std::size_t bytes) {
  if (offset > memory.size() || bytes > memory.size() - offset)
    fault("stray access to {} bytes at offset {} of {}", bytes, offset, memory.size());
  return &memory[offset];
}

/// `bytes` may cover the accesses of several lanes, each of `lane_bytes`.
std::byte* access_global(LaunchState& launch, Address address, std::size_t bytes,
                         std::size_t lane_bytes, Use use) {
  launch.counts.bytes += static_cast<double>(bytes);
  if (lane_bytes == 16) launch.counts.wide_bytes += static_cast<double>(bytes);
  static PerLane<std::array<std::byte, 16>> nowhere;
  if (use == Use::write && launch.drops_stores) return nowhere.front().data();
  return launch.operation.access(address, bytes, use);
}

std::byte* access(Warp& warp, int lane, Space space, Address address, std::size_t bytes, Use use) {
  if (space == Space::generic) {
    space = static_cast<Space>(address >> space_shift);
    address &= (Address{1} << space_shift) - 1;
  }
  LaunchState& launch = *warp.launch;
  switch (space) {
    case Space::global: return access_global(launch, address, bytes, bytes, use);
    case Space::shared: return launch.shared.access(warp.thread(lane), address, bytes, use);
    case Space::local: return access_private(warp.local_memory[lane], address, bytes);
    case Space::parameter: return access_private(launch.parameters, address, bytes);
    default: fault("stray access through a pointer into no memory space");
  }
}

/// Where the host finds each lane's bytes. As on a GPU, lanes that all name one global address, or
/// neighbouring ones, make a single access. That is also what keeps the simulator fast.
PerLane<std::byte*> locate(Warp& warp, LaneMask lanes, const Pointer& pointer, std::size_t bytes,
                           Use use) {
  const PerLane<Address> addresses = pointer.addresses(warp, lanes, bytes);
  const int first = std::countr_zero(lanes), count = std::popcount(lanes);
  const Address start = addresses[first], step = count > 1 ? addresses[first + 1] - start : 0;
  bool coalesces = std::countr_one(lanes >> first) == count && (step == 0 || step == bytes);
  for (int i = 2; i < count; ++i) coalesces &= addresses[first + i] == start + i * step;
  const bool is_global = pointer.space == Space::global ||
                         (pointer.space == Space::generic && start >> space_shift == 0);

  PerLane<std::byte*> places;
  if (coalesces && (is_global || pointer.space == Space::parameter)) {
    const std::size_t span = (count - 1) * step + bytes;
    std::byte* data = is_global ? access_global(*warp.launch, start, span, bytes, use)
                                : access_private(warp.launch->parameters, start, span);
    for (int i = 0; i < count; ++i) places[first + i] = data + i * step;
  } else {
    for_each_lane(lanes, [&](int lane) {
      places[lane] = access(warp, lane, pointer.space, addresses[lane], bytes, use);
    });
  }
  return places;
}

/// Removes the modifiers that only advise the caches, and the vector length, which the number of
/// operands gives too.
void take_hints(Statement& statement) {
  statement.take_one_of({"v2", "v4"});
  statement.take_one_of({"nc", "ca", "cg", "cs", "wb", "volatile"});
}

Action load(Statement& statement) {
  take_hints(statement);
  const std::vector<Register> targets(statement.operands.begin(), statement.operands.end() - 1);
  const Pointer pointer(statement, targets.size(), take_space(statement));
  return with_storage_type(statement.types.at(0), [&]<class T>(T) -> Action {
    return [=](Warp& warp, LaneMask lanes) {
      const auto places = locate(warp, lanes, pointer, targets.size() * sizeof(T), Use::read);
      for (std::size_t i = 0; i < targets.size(); ++i) {
        PerLane<T> values;
        for_each_lane(lanes, [&](int lane) {
          std::memcpy(&values[lane], places[lane] + i * sizeof(T), sizeof(T));
        });
        warp.write(targets[i], lanes, values);
      }
    };
  });
}

Action store(Statement& statement) {
  take_hints(statement);
  const std::vector<Register> sources(statement.operands.begin() + 1, statement.operands.end());
  const Pointer pointer(statement, 0, take_space(statement));
  return with_storage_type(statement.types.at(0), [&]<class T>(T) -> Action {
    return [=](Warp& warp, LaneMask lanes) {
      const auto places = locate(warp, lanes, pointer, sources.size() * sizeof(T), Use::write);
      for_each_lane(lanes, [&](int lane) {
        for (std::size_t i = 0; i < sources.size(); ++i) {
          const T value = warp.read<T>(sources[i], lane);
          std::memcpy(places[lane] + i * sizeof(T), &value, sizeof(T));
        }
      });
    };
  });
}

/// `cvta.shared` makes an address generic, and `cvta.to.shared` undoes that.
Action convert_address(Statement& statement) {
  const Address tag = static_cast<Address>(take_space(statement)) << space_shift;
  const Address change = statement.take("to") ? -tag : tag;
  return lanewise<Address, Address>(statement, [=](Address address) { return address + change; });
}

void wait_for_copies(Warp& warp, LaneMask lanes) {
  std::erase_if(warp.pending_copies, [&](const Warp::PendingCopy& copy) {
    const bool waits = (lanes >> copy.lane & 1U) != 0;
    if (waits) warp.launch->shared.finish_copy(copy.offset, copy.bytes);
    return waits;
  });
}

/// `cp.async [shared], [global], size, skip`. If the predicate `skip` is true, it writes zeros. In
/// its place may stand the number of bytes to read, after which it fills up with zeros.
Action copy_asynchronously(Statement& statement) {
  if (!statement.take("async")) unsupported();
  if (statement.take("wait_all")) return wait_for_copies;
  take_hints(statement);
  if (!statement.take("shared") || !statement.take("global")) unsupported();
  const Pointer to(statement, 0, Space::shared), from(statement, 1, Space::global);
  const Register size = statement.operands.at(2), last = statement.operands.back();
  return [=](Warp& warp, LaneMask lanes) {
    LaunchState& launch = *warp.launch;
    const auto bytes = warp.read<std::uint32_t>(size, 0);
    const auto targets = to.addresses(warp, lanes, bytes),
               sources = from.addresses(warp, lanes, bytes);
    for_each_lane(lanes, [&](int lane) {
      auto read = warp.read<std::uint32_t>(last, lane);
      if (last.is_predicate) read = (read & 1U) != 0 ? 0 : bytes;
      const auto offset = static_cast<std::uint32_t>(targets[lane]);
      std::byte* target = launch.shared.start_copy(warp.thread(lane), offset, bytes);
      std::memset(target, 0, bytes);
      if (read > 0)
        std::memcpy(target, access_global(launch, sources[lane], read, bytes, Use::read), read);
      warp.pending_copies.push_back({lane, offset, bytes});
    });
  };
}

}  // namespace

InstructionSet memory_instructions() {
  return {{"ld", load}, {"st", store}, {"cvta", convert_address}, {"cp", copy_asynchronously}};
}

}  // namespace proa::simulator
