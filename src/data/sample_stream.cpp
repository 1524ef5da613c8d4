#include "data/sample_stream.hpp"

#include <algorithm>
#include <set>

#include "base/balance.hpp"
#include "base/errors.hpp"
#include "base/random.hpp"

namespace proa::data {

SampleStream::SampleStream(const std::vector<WeightedCorpus>& blend, std::uint64_t key, Order order)
    : key_(key), order_(order) {
  double total = 0;
  for (const WeightedCorpus& part : blend) total += part.weight;
  std::set<std::uint64_t> taken;
  for (const auto& [corpus, weight] : blend) {
    std::uint64_t identity = corpus->fingerprint();
    while (!taken.insert(identity).second) identity = derive(identity, "listed again");
    corpora_.push_back(corpus);
    state_.cursors.push_back(
        {.identity = identity, .name = corpus->name(), .share = weight / total});
  }
}

// Picks the corpus that is furthest behind its share. The first one wins a tie.
std::size_t SampleStream::next_corpus() const {
  const auto blend = std::span(state_.cursors).first(corpora_.size());
  Index drawn = 0;
  for (const Cursor& cursor : blend) drawn += cursor.drawn;
  const auto due = static_cast<double>(std::max<Index>(drawn, 1));
  const auto arrears = [due](const Cursor& cursor) {
    return cursor.share * due - static_cast<double>(cursor.drawn);
  };
  return std::ranges::max_element(blend, {}, arrears) - blend.begin();
}

Index SampleStream::next_slot(std::size_t corpus) {
  Cursor& cursor = state_.cursors[corpus];
  const Index slots = corpora_[corpus]->slots();
  ++cursor.drawn;
  for (Index tried = 1;; ++tried) {
    const Index epoch = cursor.position / slots;
    Index slot = cursor.position++ % slots;
    if (order_ == Order::shuffled)
      slot = permuted(derive(derive(derive(key_, "order"), cursor.identity), epoch), slots, slot);
    if (corpora_[corpus]->filled(slot)) return slot;
    // An index that was overwritten may have no filled slot left.
    if (tried % 1024 == 0) corpora_[corpus]->require_unchanged();
  }
}

std::vector<Sample> SampleStream::take(Index count, parallel::Position taker, Shares shares) {
  // The files are checked after they are read, so that no change can slip in between.
  std::set<const Corpus*> used;
  const auto require_unchanged = [&] {
    for (const auto& corpus : corpora_)
      if (used.contains(corpus.get())) corpus->require_unchanged();
  };
  std::vector<Sample> samples;
  try {
    samples = draw(count, taker, shares, used);
  } catch (const InputError&) {
    require_unchanged();  // a change explains the error better than the garbage that it caused
    throw;
  }
  require_unchanged();
  return samples;
}

std::vector<Sample> SampleStream::draw(Index count, parallel::Position taker, Shares shares,
                                       std::set<const Corpus*>& used) {
  std::vector<std::pair<const Corpus*, Index>> drawn;
  for (Index i = 0; i < count; ++i) {
    const std::size_t corpus = next_corpus();
    used.insert(corpora_[corpus].get());
    const Range numbers = corpora_[corpus]->numbers(next_slot(corpus));
    state_.cursors[corpus].samples += numbers.count;
    for (Index number = numbers.first; number < numbers.end(); ++number)
      drawn.emplace_back(corpora_[corpus].get(), number);
  }
  const Range wanted = even_share(std::ssize(drawn), taker.size, taker.rank);
  const Index parts = shares == Shares::by_tokens ? taker.size : 1;
  std::vector<Index> sizes;
  for (const auto& [corpus, number] : drawn)
    sizes.push_back(parts > 1 ? corpus->rough_size(number) : 1);
  const std::vector<Index> order = balanced_order(sizes, parts);
  std::vector<Sample> samples;
  for (const Index i : std::span(order).subspan(wanted.first, wanted.count)) {
    const std::uint64_t key = derive(key_, state_.place + i);
    samples.push_back(drawn[i].first->sample(drawn[i].second, derive(key, "noise")));
    samples.back().key = key;
  }
  state_.place += std::ssize(drawn);
  return samples;
}

std::vector<std::string> SampleStream::restore(const StreamState& stored) {
  std::vector<Cursor>& cursors = state_.cursors;
  std::vector<Cursor> unclaimed = stored.cursors;
  std::vector<std::string> unknown;
  bool same_shares = true;
  cursors.resize(corpora_.size());
  for (Cursor& cursor : cursors) {
    const auto old = std::ranges::find(unclaimed, cursor.identity, &Cursor::identity);
    same_shares = same_shares && old != unclaimed.end() && old->share == cursor.share;
    if (old == unclaimed.end()) {
      unknown.push_back(cursor.name);
      continue;
    }
    cursor.position = old->position;
    cursor.samples = old->samples;
    cursor.drawn = old->drawn;
    unclaimed.erase(old);
  }
  for (Cursor& absent : unclaimed) absent.share = 0;
  cursors.insert(cursors.end(), unclaimed.begin(), unclaimed.end());
  // New shares apply from here on, and no corpus makes up for its earlier share.
  if (!same_shares)
    for (Cursor& cursor : cursors) cursor.drawn = 0;
  state_.place = stored.place;
  return unknown;
}

}  // namespace proa::data
