// Python's pickles of protocols 3 to 5, read as data. Nothing is imported and nothing is called: a
// call is only written down.
#pragma once

#include <cstdint>
#include <deque>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace proa {

struct Pickled {
  enum class Kind { none, integer, text, bytes, tuple, dictionary, global, call };

  Kind kind = Kind::none;
  /// Also a boolean.
  std::int64_t integer = 0;
  /// Text, bytes, or a global's "module.name".
  std::string_view text;
  /// A tuple's items; keys and values by turns; or a call's global, arguments and states.
  std::vector<const Pickled*> items;

  /// These throw an InputError if the value is not of the kind, or lacks the item.
  const Pickled& as(Kind wanted) const;
  const Pickled& at(std::size_t index) const;
  const Pickled& at(std::string_view key) const;
};

class Pickle {
 public:
  /// Throws an InputError at any global outside `allowed`. `bytes` and `allowed` must outlive it.
  Pickle(std::string_view bytes, const std::set<std::string>& allowed);

  const Pickled& value() const { return *value_; }

 private:
  /// All values are owned here, so cycles and depth cost nothing to destroy.
  std::deque<Pickled> values_;
  const Pickled* value_;
};

}  // namespace proa
