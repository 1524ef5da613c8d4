#include "deck/keys/schema.hpp"

#include <algorithm>

namespace proa::deck {

Key& Key::at_least(double value) {
  least = value;
  return *this;
}

Key& Key::above(double value) {
  least_excluded = true;
  return at_least(value);
}

Key& Key::at_most(double value) {
  most = value;
  return *this;
}

Key& Key::below(double value) {
  most_excluded = true;
  return at_most(value);
}

Key& Key::null_means(Index value) {
  null_value = Node::of(value);
  return *this;
}

Key& Key::when_needed() {
  may_be_missing = true;
  return *this;
}

Key& Key::also(std::string alias) {
  aliases.insert(aliases.begin(), std::move(alias));
  return *this;
}

Key& Key::fixed() {
  role = Role::fixed;
  return *this;
}

Key& Key::layout() {
  role = Role::layout;
  return *this;
}

Key& Key::defines_model() {
  inheritance = Inheritance::always;
  return fixed();
}

Key& Key::inherited() {
  inheritance = Inheritance::by_default;
  return *this;
}

Key& Key::inherited_if(std::function<bool()> condition) {
  inheritance_condition = std::move(condition);
  return inherited();
}

Key& Key::applies_if(std::function<bool()> condition) {
  conditions.push_back(std::move(condition));
  return *this;
}

bool Key::applies() const {
  return support != Support::without_effect &&
         std::ranges::all_of(conditions, [](const auto& condition) { return condition(); });
}

Section Section::operator/(const std::string& name) const {
  Section inner = *this;
  inner.prefix_ += name + ".";
  return inner;
}

Section Section::with(std::function<void(Key&)> change) const {
  Section changed = *this;
  changed.changes_.push_back(std::move(change));
  return changed;
}

Section Section::only_if(const std::function<bool()>& condition) const {
  return with([condition](Key& key) { key.applies_if(condition); });
}

Key& Section::add(const std::string& name, std::string help) const {
  Key& added = keys_->emplace_back(Key{.path = prefix_ + name, .help = std::move(help)});
  for (const auto& change : changes_) change(added);
  return added;
}

void Section::without_effect(std::initializer_list<const char*> names,
                             const std::string& why) const {
  for (const char* name : names) add(name, why).support = Key::Support::without_effect;
}

Key& Section::lacking(const std::string& name, std::vector<std::string> neutral,
                      const std::string& feature) const {
  Key& added = add(name, feature).when_needed();
  added.support = Key::Support::lacking;
  added.neutral = std::move(neutral);
  return added;
}

std::deque<Key> declare_keys(Config& config) {
  std::deque<Key> keys;
  const Section top(keys, "");
  declare_run_keys(top, config);
  declare_model_keys(top, config);
  declare_optimizer_keys(top, config);
  declare_pretraining_keys(top, config);
  declare_translation_keys(top, config);
  declare_fine_tuning_keys(top, config);
  declare_encoder_only_keys(top, config);
  declare_distillation_keys(top, config);
  return keys;
}

}  // namespace proa::deck
