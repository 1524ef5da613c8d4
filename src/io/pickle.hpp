// Python's pickles of protocols 2 to 5, read as data. Nothing is imported and nothing is called: a
// call is only written down.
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
  /// Also of a boolean.
  std::int64_t integer = 0;
  double real = 0;
  /// Text, bytes, or a global's "module.name".
  std::string_view text;
  /// A sequence's items; a call's global, arguments and states; or a reference's persistent id.
  std::vector<const Pickled*> items;
  /// Keys and values by turns: a dict's, or those set on an object such as an OrderedDict.
  std::vector<const Pickled*> entries;

  /// Null if there is no such entry.
  const Pickled* find(std::string_view key) const;
  /// The "module.name" of what a call calls; otherwise empty.
  std::string_view callee() const { return kind == Kind::call ? items.front()->text : ""; }

  /// These throw an InputError if the value is not of the kind, or lacks the item.
  const Pickled& as(Kind wanted) const;
  const Pickled& at(std::size_t index) const;
  const Pickled& at(std::string_view key) const;
};

class Pickle {
 public:
  /// Reads the pickle that opens `bytes`, which must outlive it. If `allowed` is given, any other
  /// global is an InputError.
  explicit Pickle(std::string_view bytes, const std::set<std::string>* allowed = nullptr);
  Pickle(const Pickle&) = delete;
  Pickle& operator=(const Pickle&) = delete;

  const Pickled& value() const { return *value_; }
  /// All the values within it.
  const std::deque<Pickled>& values() const { return values_; }
  /// What follows it.
  std::string_view rest() const { return rest_; }

 private:
  /// All values are owned here, so cycles and depth cost nothing to destroy.
  std::deque<Pickled> values_;
  std::set<std::string> globals_;
  std::string_view rest_;
  const Pickled* value_;
};

}  // namespace proa::io
