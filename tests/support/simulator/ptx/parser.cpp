// Reads PTX as nvcc writes it.
#include <cctype>
#include <cstring>

#include "support/simulator/ptx/kernel.hpp"

namespace proa::simulator {
namespace {

using Words = std::vector<std::string>;

Words split(std::string_view text, std::string_view separators) {
  Words words;
  for (std::size_t end = 0;;) {
    const std::size_t start = text.find_first_not_of(separators, end);
    if (start == std::string_view::npos) return words;
    end = text.find_first_of(separators, start);
    words.emplace_back(text.substr(start, end - start));
  }
}

bool is_type(std::string_view word) {
  if (word == "pred" || word.starts_with("bf16")) return true;
  return word.size() > 1 && std::strchr("usbf", word[0]) && std::isdigit(word[1]);
}

/// Such as `.shared .align 16 .b8 tile[256]`, or `.global .b8 table[2] = {7, 9}`.
struct Declaration {
  explicit Declaration(std::string_view text) {
    const Words words = split(text, " \t,;={}");
    auto word = words.begin();
    for (; word->front() == '.'; ++word) {
      if (*word == ".align")
        alignment = std::stoul(*++word);
      else if (is_type(word->substr(1)))
        element_bytes = std::stoul(word->substr(2)) / 8;
    }
    const Words name_and_length = split(*word, "[]");
    name = name_and_length.front();
    bytes = element_bytes * (name_and_length.size() > 1 ? std::stoul(name_and_length[1]) : 1);
    initial_values.assign(word + 1, words.end());
  }

  /// Puts it at the end of a memory space of `size` bytes, and returns its offset there.
  std::size_t append_to(std::size_t& size) const {
    const std::size_t step = std::max(alignment, element_bytes);
    const std::size_t offset = (size + step - 1) / step * step;
    size = offset + bytes;
    return offset;
  }

  std::string name;
  std::size_t alignment = 1;
  std::size_t element_bytes = 1;
  std::size_t bytes = 0;
  Words initial_values;
};

/// Floating-point literals are written as their bits in hexadecimal, after 0f or 0d.
std::uint64_t literal(const std::string& word) {
  if (word.size() > 2 && std::strchr("fFdD", word[1]))
    return std::stoull(word.substr(2), nullptr, 16);
  return std::stoull(word, nullptr, 0);
}

const InstructionSet& instruction_set() {
  static const InstructionSet all = [] {
    InstructionSet merged = arithmetic_instructions();
    merged.merge(conversion_instructions());
    merged.merge(memory_instructions());
    merged.merge(warp_instructions());
    return merged;
  }();
  return all;
}

class KernelParser {
 public:
  KernelParser(const std::string& name, std::map<std::string, Address> variables,
               const Words& dynamic_shared)
      : kernel_{name}, symbols_(std::move(variables)), dynamic_shared_(dynamic_shared) {
    int slot = 0;
    for (const char* special : {"%tid", "%ntid", "%ctaid", "%nctaid"})
      for (const char* axis : {".x", ".y", ".z"})
        registers_[std::string(special) + axis] = {slot++};
    registers_["%laneid"] = {lane_slot};
    symbols_["WARP_SZ"] = warp_size;
  }

  Kernel parse(std::string_view header, std::string_view body) && {
    for (const std::string& line : split(header, "\n")) read_header_line(line);
    std::string code;
    for (const std::string& line : split(body, "\n")) code += line.substr(0, line.find("//")) + " ";
    for (const std::string& statement : split(code, ";")) read_statement(statement);
    for (const auto& [place, label] : branches_) kernel_.code[place].target = labels_.at(label);
    return std::move(kernel_);
  }

 private:
  void read_header_line(const std::string& line) {
    const Words words = split(line, " \t,");
    if (words.empty()) return;
    if (words[0] == ".maxntid") kernel_.most_threads = std::stoi(words[1]);
    if (words[0] != ".param") return;
    const Declaration parameter(line);
    symbols_[parameter.name] = parameter.append_to(kernel_.parameter_bytes);
    kernel_.parameters.push_back({symbols_[parameter.name], parameter.bytes});
  }

  /// Labels, and the braces of inner scopes, may stand in front of a statement.
  void read_statement(std::string_view text) {
    text.remove_prefix(std::min(text.find_first_not_of(" \t{}"), text.size()));
    if (text.empty()) return;
    if (text[0] == '$') {
      const std::size_t colon = text.find(':');
      labels_[std::string(text.substr(0, colon))] = static_cast<int>(kernel_.code.size());
      return read_statement(text.substr(colon + 1));
    }
    fault_context().instruction = text;
    if (text[0] == '.')
      read_directive(text);
    else
      read_instruction(text);
    fault_context().instruction = {};
  }

  void read_directive(std::string_view text) {
    const Words words = split(text, " \t,");
    if (words[0] == ".reg") {
      for (std::size_t i = 2; i < words.size(); ++i)
        declare_registers(words[i], {-1, words[1].ends_with("64"), words[1] == ".pred"});
    } else if (words[0] == ".shared" || words[0] == ".local") {
      const Declaration array(text);
      symbols_[array.name] =
          array.append_to(words[0] == ".local" ? kernel_.local_bytes : kernel_.static_shared_bytes);
    } else if (words[0] != ".pragma") {
      unsupported();
    }
  }

  /// `%r<3>` declares %r0, %r1 and %r2. Each gets its slot at its first use.
  void declare_registers(const std::string& pattern, const Register& unplaced) {
    const Words name_and_count = split(pattern, "<>");
    if (name_and_count.size() == 1) registers_[pattern] = unplaced;
    for (int i = 0; name_and_count.size() > 1 && i < std::stoi(name_and_count[1]); ++i)
      registers_[name_and_count[0] + std::to_string(i)] = unplaced;
  }

  Register place(bool is_64_bit) {
    const Register placed{kernel_.register_slots, is_64_bit};
    kernel_.register_slots += is_64_bit ? 2 : 1;
    return placed;
  }

  Register constant(std::uint64_t value) {
    if (!kernel_.constants.contains(value)) kernel_.constants[value] = place(true);
    return kernel_.constants[value];
  }

  Register operand(const std::string& word) {
    if (word == "_") return place(false);  // a result that nobody wants
    if (std::isdigit(word[0]) || word[0] == '-') return constant(literal(word));
    if (symbols_.contains(word)) return constant(symbols_[word]);
    if (std::ranges::count(dynamic_shared_, word) > 0) {
      kernel_.static_shared_bytes = (kernel_.static_shared_bytes + 15) / 16 * 16;
      return constant(kernel_.static_shared_bytes);
    }
    const auto found = registers_.find(word);
    if (found == registers_.end()) fault("the PTX name {} is unknown", word);
    if (found->second.slot < 0) found->second.slot = place(found->second.is_64_bit).slot;
    return found->second;
  }

  Statement read_operands(const std::string& name, std::string_view operands) {
    const Words parts = split(name, ".");
    Statement statement{parts[0]};
    for (std::size_t i = 1; i < parts.size(); ++i)
      (is_type(parts[i]) ? statement.types : statement.modifiers).push_back(parts[i]);
    statement.starts_with_list = operands.find('{') < operands.find(',');
    for (const std::string& word : split(operands, " \t,{}[]|")) {
      const Words base_and_offset = split(word, "+");
      statement.operands.push_back(operand(base_and_offset[0]));
      statement.offsets.push_back(base_and_offset.size() > 1 ? std::stoll(base_and_offset[1]) : 0);
    }
    return statement;
  }

  void read_instruction(std::string_view text) {
    Instruction instruction{std::string(text)};
    Words words = split(text, " \t");
    if (words[0][0] == '@') {
      instruction.guard_is_negated = words[0][1] == '!';
      instruction.guard = operand(words[0].substr(instruction.guard_is_negated ? 2 : 1));
      words.erase(words.begin());
    }
    const std::string& name = words[0];
    if (name == "bra" || name == "bra.uni") {
      instruction.flow = Instruction::Flow::branch;
      branches_[kernel_.code.size()] = words[1];
    } else if (name == "ret") {
      instruction.flow = Instruction::Flow::exit;
    } else if (name == "bar.sync") {
      instruction.flow = Instruction::Flow::block_barrier;
    } else {
      instruction.is_free =
          name.starts_with("mov") || name.starts_with("cvta") || name.starts_with("ld.param");
      add_action(read_operands(name, text.substr(text.find(name) + name.size())), instruction);
    }
    kernel_.code.push_back(std::move(instruction));
  }

  void add_action(Statement statement, Instruction& instruction) {
    if (statement.take("sync"))
      instruction.members =
          statement.take("aligned") ? constant(all_lanes) : statement.operands.back();
    const auto found = instruction_set().find(statement.opcode);
    if (found == instruction_set().end()) {
      // Kokkos's team kernels hold atomics for scratch memory, on a path that ours never take.
      instruction.action = [](Warp&, LaneMask) { unsupported(); };
      return;
    }
    instruction.action = found->second(statement);
    if (!statement.modifiers.empty()) unsupported();
  }

  Kernel kernel_;
  std::map<std::string, Address> symbols_;
  const Words& dynamic_shared_;
  std::map<std::string, Register> registers_;
  std::map<std::string, int> labels_;
  /// The label that each branch names, by the branch's place in the code.
  std::map<std::size_t, std::string> branches_;
};

}  // namespace

Module::Module(std::string_view ptx) : ptx_(ptx) {
  for (const std::string& line : split(ptx, "\n")) {
    if (line.starts_with(".shared")) static_shared_.push_back(line);
    if (line.starts_with(".extern .shared")) dynamic_shared_.push_back(Declaration(line).name);
    if (!line.starts_with(".global") && !line.starts_with(".const")) continue;
    const Declaration variable(line);
    const Address address = address_of(allocate_on_device(variable.bytes));
    variables_[variable.name] = address;
    DeviceOperation loading(nullptr, "loading a module");
    std::byte* data = loading.access(address, variable.bytes, Use::write);
    for (const std::string& word : variable.initial_values) {
      const std::uint64_t value = literal(word);
      std::memcpy(data, &value, variable.element_bytes);
      data += variable.element_bytes;
    }
  }
}

Kernel Module::translate(const std::string& kernel_name) const {
  fault_context() = {kernel_name};
  const std::size_t header = ptx_.find(".entry " + kernel_name + "(");
  if (header == std::string_view::npos) fault("the program holds no PTX for this kernel");
  const std::size_t body = ptx_.find("\n{", header);
  // Inline assembly may close a brace at the start of a line too, so count them.
  std::size_t end = body + 2;
  for (int depth = 1; depth > 0; ++end) depth += (ptx_[end] == '{') - (ptx_[end] == '}');
  std::string code(ptx_.substr(body, end - body));
  for (const std::string& declaration : static_shared_)
    if (code.find(Declaration(declaration).name) != std::string::npos) code.insert(0, declaration);
  return KernelParser(kernel_name, variables_, dynamic_shared_)
      .parse(ptx_.substr(header, body - header), code);
}

}  // namespace proa::simulator
