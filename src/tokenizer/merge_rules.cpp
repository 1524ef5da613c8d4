#include "tokenizer/merge_rules.hpp"

#include <algorithm>
#include <queue>

namespace proa::tokenizer {
namespace {

constexpr Token merged_away = -1;

std::uint64_t key_of(Token left, Token right) {
  return std::uint64_t{static_cast<std::uint32_t>(left)} << 32U | static_cast<std::uint32_t>(right);
}

}  // namespace

void MergeRules::add(Token left, Token right, Token result) {
  merges_.emplace(key_of(left, right), Merge{merges_.size(), result});
}

void MergeRules::append_merged(Tokens symbols, Tokens& tokens) const {
  const auto count = static_cast<int>(symbols.size());
  std::vector<int> previous(count), next(count);
  const auto merge_at = [&](int left) -> const Merge* {
    if (left < 0 || next[left] == count) return nullptr;
    const auto found = merges_.find(key_of(symbols[left], symbols[next[left]]));
    return found == merges_.end() ? nullptr : &found->second;
  };
  using Offer = std::pair<std::size_t, int>;
  std::priority_queue<Offer, std::vector<Offer>, std::greater<>> offers;
  const auto offer = [&](int left) {
    if (const Merge* merge = merge_at(left)) offers.emplace(merge->rank, left);
  };
  for (int i = 0; i < count; ++i) {
    previous[i] = i - 1;
    next[i] = i + 1;
    offer(i);
  }
  while (!offers.empty()) {
    const auto [rank, left] = offers.top();
    offers.pop();
    const Merge* merge = merge_at(left);
    if (!merge || merge->rank != rank) continue;  // its neighbours have changed since
    symbols[left] = merge->result;
    symbols[next[left]] = merged_away;
    next[left] = next[next[left]];
    if (next[left] < count) previous[next[left]] = left;
    offer(previous[left]);
    offer(left);
  }
  std::ranges::copy_if(symbols, std::back_inserter(tokens), [](Token id) { return id >= 0; });
}

}  // namespace proa::tokenizer
