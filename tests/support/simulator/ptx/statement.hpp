// A parsed PTX instruction, and the tools that turn it into a function of a warp.
#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "support/simulator/fault.hpp"
#include "support/simulator/ptx/warp.hpp"

namespace proa::simulator {

/// `ld.global.v2.f32 {%f1, %f2}, [%rd3+8]` has the opcode "ld", the modifiers "global" and "v2",
/// the type "f32", three operands, and the offsets 0, 0 and 8.
struct Statement {
  std::string opcode;
  std::vector<std::string> modifiers;
  std::vector<std::string> types;
  std::vector<Register> operands;
  std::vector<std::int64_t> offsets;
  /// Whether the first operand is a list in braces.
  bool starts_with_list = false;

  /// Removes a modifier, and says whether it was there. The parser refuses any that is left over,
  /// so none can be ignored by accident.
  bool take(const std::string& modifier) { return std::erase(modifiers, modifier) > 0; }

  /// Removes whichever of these is there, and returns it. The result is empty if none is.
  std::string take_one_of(std::initializer_list<const char*> choices) {
    for (const char* choice : choices)
      if (take(choice)) return choice;
    return {};
  }
};

/// Executes one instruction in the given lanes.
using Action = std::function<void(Warp&, LaneMask)>;

/// For each opcode, a function that makes the action of a statement.
using InstructionSet = std::map<std::string, Action (*)(Statement&)>;

InstructionSet arithmetic_instructions();
InstructionSet conversion_instructions();
InstructionSet memory_instructions();
InstructionSet warp_instructions();

[[noreturn]] inline void unsupported() { fault("this PTX instruction is not implemented"); }

/// Calls `make` with a value of the C++ type that stands for a PTX integer type.
template <class Make>
Action with_integer_type(const std::string& type, const Make& make) {
  if (type == "s16") return make(std::int16_t{});
  if (type == "s32") return make(std::int32_t{});
  if (type == "s64") return make(std::int64_t{});
  if (type == "u16" || type == "b16") return make(std::uint16_t{});
  if (type == "u32" || type == "b32" || type == "pred") return make(std::uint32_t{});
  if (type == "u64" || type == "b64") return make(std::uint64_t{});
  unsupported();
}

template <class Make>
Action with_type(const std::string& type, const Make& make) {
  if (type == "f32") return make(float{});
  if (type == "f64") return make(double{});
  return with_integer_type(type, make);
}

/// Loads, stores and conversions know 8-bit types as well.
template <class Make>
Action with_storage_type(const std::string& type, const Make& make) {
  if (type == "s8") return make(std::int8_t{});
  if (type == "u8" || type == "b8") return make(std::uint8_t{});
  return with_type(type, make);
}

/// The action `operands[0] = function(operands[1], ...)` in each lane. It computes all 32 lanes, so
/// that the loop vectorises, and keeps the active ones. `function` must therefore never trap.
template <class Result, class... Inputs, class Function>
Action lanewise(const Statement& statement, Function function) {
  std::array<Register, 1 + sizeof...(Inputs)> operands;
  if (statement.operands.size() != operands.size()) unsupported();
  std::ranges::copy(statement.operands, operands.begin());
  return [=](Warp& warp, LaneMask lanes) {
    PerLane<Result> results;
    [&]<std::size_t... Input>(std::index_sequence<Input...>) {
      for (int lane = 0; lane < warp_size; ++lane)
        results[lane] =
            // NOLINTNEXTLINE(bugprone-signed-char-misuse): PTX's s8 is a number, not a character
            static_cast<Result>(function(warp.read<Inputs>(operands[1 + Input], lane)...));
    }
    (std::index_sequence_for<Inputs...>{});
    warp.write(operands[0], lanes, results);
  };
}

}  // namespace proa::simulator
