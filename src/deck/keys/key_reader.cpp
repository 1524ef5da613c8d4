#include "deck/keys/key_reader.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "base/errors.hpp"
#include "base/words.hpp"
#include "deck/syntax/scalars.hpp"

namespace proa::deck {
namespace {

using Kind = Node::Kind;

std::vector<std::string> names_of(const Key& key) {
  std::vector<std::string> names{key.path};
  names.insert(names.end(), key.aliases.begin(), key.aliases.end());
  return names;
}

class KnownNames {
 public:
  explicit KnownNames(const std::deque<Key>& keys) {
    for (const Key& key : keys) {
      for (const std::string& name : names_of(key)) {
        if (leaves_.insert(name).second) candidates_.push_back(name);
        for (std::size_t dot = 0; (dot = name.find('.', dot + 1)) != std::string::npos;)
          if (sections_.insert(name.substr(0, dot)).second)
            candidates_.push_back(name.substr(0, dot));
      }
    }
  }

  /// Lists the keys under `section` in the deck's order, and refuses an unknown one.
  void collect(const Node& section, const std::string& prefix,
               std::vector<std::string>& given) const {
    for (std::size_t i = 0; i < section.keys.size(); ++i) {
      const std::string path = prefix + section.keys[i];
      const Node& value = section.items[i];
      if (section.keys[i].find('.') != std::string::npos)
        throw InputError("{}: write {} as nested keys; dots work only in overrides", value.origin,
                         section.keys[i]);
      if (leaves_.contains(path))
        given.push_back(path);
      else if (sections_.contains(path))
        collect(as_section(value, path), path + ".", given);
      else if (!prefix.empty() || !value.referenced)  // a deck may have variables of its own
        refuse(value, path);
    }
  }

 private:
  static const Node& as_section(const Node& value, const std::string& path) {
    if (value.is(Kind::broken)) throw InputError("{}: {}: {}", value.origin, path, value.text);
    if (!value.is(Kind::map) && !value.is(Kind::null))
      throw InputError("{}: {} = {}, but it is a section; indent its keys under it", value.origin,
                       path, value.brief());
    return value;
  }

  [[noreturn]] void refuse(const Node& value, const std::string& path) const {
    // An override nests one map per dot, so descend to report its full path.
    if (value.is(Kind::map) && value.keys.size() == 1)
      refuse(value.items[0], path + "." + value.keys[0]);
    // The right name in the wrong section is likelier than a long misspelling.
    const std::string ending = path.substr(path.rfind('.') + 1);
    std::vector<std::string> namesakes;
    std::ranges::copy_if(candidates_, std::back_inserter(namesakes),
                         [&](const std::string& name) { return name.ends_with("." + ending); });
    std::vector<std::string> alike;
    std::ranges::copy_if(candidates_, std::back_inserter(alike), [&](const std::string& name) {
      return value.is(Kind::map) || leaves_.contains(name);
    });
    std::string guess = nearest(path, alike);
    if (!namesakes.empty() && edit_distance(path, guess) > 2) guess = nearest(path, namesakes);
    throw InputError("{}: unknown key {}; did you mean {}? `proa keys` lists them all",
                     value.origin, path, guess);
  }

  std::set<std::string> leaves_, sections_;
  std::vector<std::string> candidates_;
};

void check_bounds(const Key& key, const Node& value) {
  for (const Node& item : value.items) check_bounds(key, item);
  if (!value.is_number()) return;
  const double number = value.number();
  if (number < key.least || (key.least_excluded && number == key.least))
    throw Expected{fmt::format("{} {}", key.least_excluded ? "above" : "at least", key.least)};
  if (number > key.most || (key.most_excluded && number == key.most))
    throw Expected{fmt::format("{} {}", key.most_excluded ? "below" : "at most", key.most)};
}

/// The first value in `node` that cannot be read, or null.
const Node* unreadable(const Node& node) {
  if (node.is(Kind::missing) || node.is(Kind::broken)) return &node;
  for (const Node& item : node.items)
    if (const Node* found = unreadable(item)) return found;
  return nullptr;
}

void read_default(const Key& key) {
  if (key.fallback && !key.fallback().is(Kind::null)) key.read(key.fallback());
}

void read_given(const Key& key, const Given& given) {
  const Node& value = given.value->is(Kind::null) ? key.null_value : *given.value;
  if (value.is(Kind::null) || (value.is(Kind::missing) && key.may_be_missing))
    return read_default(key);
  if (const Node* fault = unreadable(value)) {
    if (fault->is(Kind::broken))
      throw InputError("{}: {}: {}", fault->origin, given.path, fault->text);
    throw InputError("{} needs a value; pass {}=VALUE", given.stated(), given.path);
  }
  try {
    if (!key.choices.empty() && std::ranges::count(key.choices, value.text) == 0)
      throw Expected{"one of " + join(key.choices)};
    key.read(value);
    check_bounds(key, key.write());
  } catch (const Expected& expected) {
    throw InputError("{}, but it must be {}", given.stated(), expected.what);
  }
}

void check_supported(const Key& key, const Given& given) {
  const Node& value = *given.value;
  const auto equals = [&](const std::string& word) { return yaml_scalar(word).same_value(value); };
  if (value.is(Kind::null) || value.is(Kind::missing) || std::ranges::any_of(key.neutral, equals))
    return;
  if (value.is(Kind::broken)) throw InputError("{}: {}: {}", value.origin, given.path, value.text);
  throw InputError("{} asks for what proa does not do ({}); set it to {}", given.stated(), key.help,
                   key.neutral.empty() ? "null" : key.neutral.front());
}

}  // namespace

std::string Given::stated() const {
  return fmt::format("{}: {} = {}", value->origin, path, value->brief());
}

Given look_up(const Node& tree, const Key& key) {
  Given found;
  for (const std::string& name : names_of(key))
    if (const Given given{name, tree.find(name)};
        given.value && (!found.value || (key.any_name && !found.is_set())))
      found = given;
  return found;
}

bool gives_value(const Node& tree, const std::deque<Key>& keys, const void* field) {
  const Key& key = *std::ranges::find(keys, field, &Key::field);
  return std::ranges::any_of(names_of(key), [&](const std::string& name) {
    return Given{name, tree.find(name)}.is_set();
  });
}

void read_keys(const Node& tree, const std::deque<Key>& keys, Deck& deck) {
  std::vector<std::string> given_names;
  KnownNames(keys).collect(tree, "", given_names);

  // Whether a key applies can depend on later keys, so its error is held until all are read.
  std::map<const Key*, std::string> faults;
  for (const Key& key : keys) {
    if (!key.read) continue;
    const Given given = look_up(tree, key);
    const Node before = key.write();
    try {
      given.value ? read_given(key, given) : read_default(key);
    } catch (const InputError& error) {
      if (key.conditions.empty()) throw;
      faults[&key] = error.what();
      if (!before.is(Kind::null)) key.read(before);
    }
  }

  std::set<std::string> used;
  for (const Key& key : keys) {
    const Given given = look_up(tree, key);
    if (!given.value || !key.applies()) continue;
    if (faults.contains(&key)) throw InputError("{}", faults[&key]);
    if (!key.read) check_supported(key, given);
    for (const std::string& name : names_of(key))
      if (const Node* value = tree.find(name); value && value->same_value(*given.value))
        used.insert(name);
  }
  for (const std::string& name : given_names)
    if (const Node* value = tree.find(name);
        !used.contains(name) && !value->is(Kind::null) && value->origin != inherited_origin)
      deck.without_effect.push_back(name);
}

}  // namespace proa::deck
