// A kernel, translated from PTX into a list of actions.
#pragma once

#include <optional>
#include <string_view>

#include "support/simulator/ptx/statement.hpp"

namespace proa::simulator {

struct Instruction {
  /// What the lanes do next.
  enum class Flow { next, branch, exit, block_barrier };

  /// As written, for reports.
  std::string text;
  Flow flow = Flow::next;
  Action action;
  /// Where a branch goes.
  int target = 0;
  /// The p of `@p`, or of `@!p` if it is negated.
  std::optional<Register> guard;
  bool guard_is_negated = false;
  /// For a `.sync` instruction, the mask of the lanes that must all arrive before it runs.
  std::optional<Register> members;
  /// Whether it only renames a value, which costs nothing in machine code.
  bool is_free = false;
};

/// The first slots of the register file hold the special registers, in this order. Each of the
/// first four has an x, a y and a z.
enum SpecialSlot {
  thread_index_slot = 0,
  block_size_slot = 3,
  block_index_slot = 6,
  grid_size_slot = 9,
  lane_slot = 12,
  special_slots
};

struct Kernel {
  struct Parameter {
    std::size_t offset;
    std::size_t bytes;
  };

  std::string name;
  std::vector<Instruction> code;
  std::vector<Parameter> parameters;
  std::map<std::uint64_t, Register> constants;
  int register_slots = special_slots;
  std::size_t parameter_bytes = 0;
  std::size_t static_shared_bytes = 0;
  std::size_t local_bytes = 0;
  /// From `__launch_bounds__`.
  unsigned most_threads = 1024;
};

/// The PTX of one source file for one architecture.
class Module {
 public:
  /// Allocates the module's global variables. `ptx` must outlive it.
  explicit Module(std::string_view ptx);

  Kernel translate(const std::string& kernel_name) const;
  Address variable(const std::string& name) const { return variables_.at(name); }

 private:
  std::string_view ptx_;
  std::map<std::string, Address> variables_;
  /// The declarations of `__shared__` arrays that several kernels use, each with its own copy.
  std::vector<std::string> static_shared_;
  /// The names of the `extern __shared__` arrays.
  std::vector<std::string> dynamic_shared_;
};

}  // namespace proa::simulator
