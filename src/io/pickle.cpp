#include "io/pickle.hpp"

#include <array>
#include <bit>
#include <cstring>
#include <unordered_map>

#include "base/errors.hpp"

namespace proa::io {
namespace {

using Kind = Pickled::Kind;

/// The names are those of Python's pickletools.
enum class Opcode : std::uint8_t {
  mark = '(',
  empty_tuple = ')',
  stop = '.',
  binbytes = 'B',
  short_binbytes = 'C',
  binfloat = 'G',
  binint = 'J',
  binint1 = 'K',
  binint2 = 'M',
  none = 'N',
  binpersid = 'Q',
  reduce = 'R',
  binstring = 'T',
  short_binstring = 'U',
  binunicode = 'X',
  empty_list = ']',
  append = 'a',
  build = 'b',
  global = 'c',
  appends = 'e',
  binget = 'h',
  long_binget = 'j',
  binput = 'q',
  long_binput = 'r',
  setitem = 's',
  tuple = 't',
  setitems = 'u',
  empty_dict = '}',
  proto = 0x80,
  newobj = 0x81,
  tuple1 = 0x85,
  tuple2 = 0x86,
  tuple3 = 0x87,
  newtrue = 0x88,
  newfalse = 0x89,
  long1 = 0x8A,
  short_binunicode = 0x8C,
  binbytes8 = 0x8E,
  stack_global = 0x93,
  memoize = 0x94,
  frame = 0x95,
  bytearray8 = 0x96,
};

// The stack machine that interprets a pickle's opcodes.
class Unpickler {
 public:
  Unpickler(std::string_view& bytes, const std::set<std::string>* allowed,
            std::deque<Pickled>& values, std::set<std::string>& globals)
      : rest_(bytes), allowed_(allowed), values_(values), globals_(globals) {}

  const Pickled* run() {
    constexpr std::size_t most_opcodes = 1 << 22;
    for (std::size_t done = 0; done < most_opcodes; ++done) {
      const auto opcode = read<Opcode>();
      if (opcode == Opcode::stop) return &top();
      perform(opcode);
    }
    throw InputError("its pickle has more than {} opcodes", most_opcodes);
  }

 private:
  [[noreturn]] static void malformed() { throw InputError("its pickle is malformed or cut short"); }

  std::string_view take(std::size_t count) {
    if (count > rest_.size()) malformed();
    return std::exchange(rest_, rest_.substr(count)).substr(0, count);
  }

  template <class Value>
  Value read() {
    Value value{};
    std::memcpy(&value, take(sizeof value).data(), sizeof value);
    return value;
  }

  std::string_view read_line() {
    const std::string_view line = take(rest_.find('\n'));
    take(1);
    return line;
  }

  void push(Pickled value) { stack_.push_back(&values_.emplace_back(std::move(value))); }
  void push_integer(std::int64_t value) { push({Kind::integer, value}); }
  /// An integer wider than 64 bits, such as the magic number of PyTorch's older files, keeps only
  /// its low bits.
  void push_long(std::string_view bytes) {
    std::int64_t value = !bytes.empty() && static_cast<signed char>(bytes.back()) < 0 ? -1 : 0;
    std::memcpy(&value, bytes.data(), std::min(bytes.size(), sizeof value));
    push_integer(value);
  }
  template <class Length>
  void push_string(Kind kind) {
    push({.kind = kind, .text = take(read<Length>())});
  }

  void push_global(std::string_view module, std::string_view name) {
    const std::string path = fmt::format("{}.{}", module.substr(0, 200), name.substr(0, 200));
    if (allowed_ && !allowed_->contains(path))
      throw InputError(
          "its pickle asks for {:?}, which is not among the few names that proa accepts", path);
    push({.kind = Kind::global, .text = *globals_.insert(path).first});
  }

  Pickled& top() {
    if (stack_.empty()) malformed();
    return *stack_.back();
  }

  std::vector<const Pickled*> pop(std::size_t count) {
    if (count > stack_.size()) malformed();
    std::vector<const Pickled*> items(stack_.end() - static_cast<std::ptrdiff_t>(count),
                                      stack_.end());
    stack_.resize(stack_.size() - count);
    return items;
  }

  std::vector<const Pickled*> pop_to_mark() {
    if (marks_.empty()) malformed();
    const std::size_t count = stack_.size() - marks_.back();
    marks_.pop_back();
    return pop(count);
  }

  void push_items(Kind kind, std::vector<const Pickled*> items) {
    push({.kind = kind, .items = std::move(items)});
  }

  void add_items(Kind kind, const std::vector<const Pickled*>& items) {
    if (top().kind != kind) malformed();
    top().items.insert(top().items.end(), items.begin(), items.end());
  }

  void add_entries(const std::vector<const Pickled*>& entries) {
    if ((top().kind != Kind::dictionary && top().kind != Kind::call) || entries.size() % 2 != 0)
      malformed();
    top().entries.insert(top().entries.end(), entries.begin(), entries.end());
  }

  void remember(std::size_t key) { memo_[key] = &top(); }

  void recall(std::size_t key) {
    if (!memo_.contains(key)) malformed();
    stack_.push_back(memo_[key]);
  }

  void perform(Opcode opcode) {
    switch (opcode) {
      case Opcode::proto: take(1); return;
      case Opcode::frame: take(8); return;
      case Opcode::mark: return marks_.push_back(stack_.size());
      case Opcode::none: return push({});
      case Opcode::newfalse: return push({Kind::boolean, 0});
      case Opcode::newtrue: return push({Kind::boolean, 1});
      case Opcode::long1: return push_long(take(read<std::uint8_t>()));
      case Opcode::binfloat:
        return push({.kind = Kind::real,
                     .real = std::bit_cast<double>(__builtin_bswap64(read<std::uint64_t>()))});
      case Opcode::binint: return push_integer(read<std::int32_t>());
      case Opcode::binint1: return push_integer(read<std::uint8_t>());
      case Opcode::binint2: return push_integer(read<std::uint16_t>());
      case Opcode::short_binstring:
      case Opcode::short_binunicode: return push_string<std::uint8_t>(Kind::text);
      case Opcode::binstring:
      case Opcode::binunicode: return push_string<std::uint32_t>(Kind::text);
      case Opcode::short_binbytes: return push_string<std::uint8_t>(Kind::bytes);
      case Opcode::binbytes: return push_string<std::uint32_t>(Kind::bytes);
      case Opcode::bytearray8:
      case Opcode::binbytes8: return push_string<std::uint64_t>(Kind::bytes);
      case Opcode::empty_tuple: return push({Kind::tuple});
      case Opcode::tuple1: return push_items(Kind::tuple, pop(1));
      case Opcode::tuple2: return push_items(Kind::tuple, pop(2));
      case Opcode::tuple3: return push_items(Kind::tuple, pop(3));
      case Opcode::tuple: return push_items(Kind::tuple, pop_to_mark());
      case Opcode::empty_dict: return push({Kind::dictionary});
      case Opcode::setitem: return add_entries(pop(2));
      case Opcode::setitems: return add_entries(pop_to_mark());
      case Opcode::empty_list: return push({Kind::list});
      case Opcode::append: return add_items(Kind::list, pop(1));
      case Opcode::appends: return add_items(Kind::list, pop_to_mark());
      case Opcode::binpersid: return push_items(Kind::reference, pop(1));
      case Opcode::newobj:
      case Opcode::reduce: return push_items(Kind::call, pop(2));
      case Opcode::build: return add_items(Kind::call, pop(1));
      case Opcode::memoize: return remember(memo_.size());
      case Opcode::binput: return remember(read<std::uint8_t>());
      case Opcode::long_binput: return remember(read<std::uint32_t>());
      case Opcode::binget: return recall(read<std::uint8_t>());
      case Opcode::long_binget: return recall(read<std::uint32_t>());
      case Opcode::global: {
        const std::string_view module = read_line();
        return push_global(module, read_line());
      }
      case Opcode::stack_global: {
        const auto names = pop(2);
        return push_global(names[0]->as(Kind::text).text, names[1]->as(Kind::text).text);
      }
      default:
        throw InputError("its pickle has the opcode 0x{:02X}, which proa does not read",
                         static_cast<int>(opcode));
    }
  }

  std::string_view& rest_;
  const std::set<std::string>* allowed_;
  std::deque<Pickled>& values_;
  std::set<std::string>& globals_;
  std::vector<Pickled*> stack_;
  std::vector<std::size_t> marks_;
  std::unordered_map<std::size_t, Pickled*> memo_;
};

}  // namespace

const Pickled& Pickled::as(Kind wanted) const {
  constexpr std::array names{"None",   "an integer", "a boolean", "a float",
                             "text",   "bytes",      "a tuple",   "a list",
                             "a dict", "a name",     "an object", "a reference"};
  if (kind != wanted)
    throw InputError("its pickle has {} where {} belongs", names.at(static_cast<std::size_t>(kind)),
                     names.at(static_cast<std::size_t>(wanted)));
  return *this;
}

const Pickled& Pickled::at(std::size_t index) const {
  if (index >= items.size()) throw InputError("its pickle lacks an item");
  return *items[index];
}

const Pickled* Pickled::find(std::string_view key) const {
  for (std::size_t i = 0; i < entries.size(); i += 2)
    if (entries[i]->kind == Kind::text && entries[i]->text == key) return entries[i + 1];
  return nullptr;
}

const Pickled& Pickled::at(std::string_view key) const {
  if (const Pickled* found = as(Kind::dictionary).find(key)) return *found;
  throw InputError("its pickle has no '{}'", key);
}

Pickle::Pickle(std::string_view bytes, const std::set<std::string>* allowed)
    : rest_(bytes), value_(Unpickler(rest_, allowed, values_, globals_).run()) {}

}  // namespace proa::io
