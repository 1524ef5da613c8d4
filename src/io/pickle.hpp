// A value from a Python pickle of protocol 2 to 5. Nothing is imported or executed: a call is only
// recorded as data.
#pragma once

#include <cstdint>
#include <deque>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace proa::io {

struct Pickled {
  enum class Kind {
    none,
    integer,
    boolean,
    real,
    text,
    bytes,
    tuple,
    list,
    dictionary,
    global,
    call,
    reference
  };

  Kind kind = Kind::none;
  /// This also holds a boolean, as 0 or 1.
  std::int64_t integer = 0;
  double real = 0;
  /// Text, bytes, or a global's "module.name".
  std::string_view text;
  /// A sequence's items; a call's global, arguments and states; or a reference's persistent id.
  std::vector<const Pickled*> items;
  /// Alternating keys and values, of a dict or of an object such as an OrderedDict.
  std::vector<const Pickled*> entries;

  /// Null if there is no such entry.
  const Pickled* find(std::string_view key) const;
  /// The "module.name" of the function that a call names. It is empty for other kinds.
  std::string_view callee() const { return kind == Kind::call ? items.front()->text : ""; }

  /// These throw an InputError if the value has the wrong kind or lacks the item.
  const Pickled& as(Kind wanted) const;
  const Pickled& at(std::size_t index) const;
  const Pickled& at(std::string_view key) const;
};

class Pickle {
 public:
  /// Parses the pickle at the start of `bytes`, which must outlive this object. If `allowed` is
  /// given, any global that it does not list is an InputError.
  explicit Pickle(std::string_view bytes, const std::set<std::string>* allowed = nullptr);
  Pickle(const Pickle&) = delete;
  Pickle& operator=(const Pickle&) = delete;

  const Pickled& value() const { return *value_; }
  /// Every value in the pickle, at any depth.
  const std::deque<Pickled>& values() const { return values_; }
  /// The bytes that follow the pickle.
  std::string_view rest() const { return rest_; }

 private:
  /// All values are owned here, so destroying a cyclic or deeply nested pickle needs no recursion.
  std::deque<Pickled> values_;
  std::set<std::string> globals_;
  std::string_view rest_;
  const Pickled* value_;
};

}  // namespace proa::io
