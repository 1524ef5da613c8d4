#include "data/corpus/windowed_corpus.hpp"

#include <algorithm>

#include "base/errors.hpp"

namespace proa::data {
namespace {

/// The last of `items` whose start is at most `place`.
template <class Start>
Index bisect(Range items, Index place, const Start& start) {
  Index found = items.first;
  for (Index beyond = items.end(); beyond - found > 1;) {
    const Index middle = found + (beyond - found) / 2;
    (start(middle) <= place ? found : beyond) = middle;
  }
  return found;
}

}  // namespace

WindowedCorpus::WindowedCorpus(std::shared_ptr<const TokenSource> source, Range documents,
                               Documents treatment, std::shared_ptr<const Objective> objective,
                               Index vocabulary)
    : source_(std::move(source)),
      documents_(documents),
      tokens_{source_->start_of(documents.first),
              source_->start_of(documents.end()) - source_->start_of(documents.first)},
      joined_(treatment == Documents::joined),
      objective_(std::move(objective)),
      vocabulary_(vocabulary),
      slots_(joined_ ? divide_up(tokens_.count, objective_->window())
                     : first_slot(documents.end())) {}

// Reading the first tokens also detects, before step 1, a corpus made with a larger vocabulary.
std::uint64_t WindowedCorpus::fingerprint() const {
  constexpr Index opening = 4096;
  std::uint64_t key = derive(derive(derive(documents_.first, documents_.count), tokens()), slots_);
  for (const Token token :
       source_->tokens({tokens_.first, std::min(opening, tokens())}, vocabulary_))
    key = derive(key, token);
  return key;
}

Index WindowedCorpus::first_slot(Index document) const {
  return document - documents_.first +
         (source_->start_of(document) - tokens_.first) / objective_->window();
}

Index WindowedCorpus::length_of(Index document) const {
  const Index length = source_->start_of(document + 1) - source_->start_of(document);
  if (length < 0)
    throw InputError(
        "{}.idx is damaged: document {} ends before it starts; prepare the corpus again", name(),
        document);
  return length;
}

Range WindowedCorpus::window_at(Index slot) const {
  Range text = tokens_;
  if (!joined_) {
    const Index document = bisect(documents_, slot, [&](Index other) { return first_slot(other); });
    text = {source_->start_of(document), length_of(document)};
    slot -= first_slot(document);
  }
  const Index windows = divide_up(text.count, objective_->window());
  if (slot >= windows) return {};
  const Range window = even_share(text.count, windows, slot);
  return {text.first + window.first, window.count};
}

Index WindowedCorpus::count_samples(Index enough) const {
  Index count = joined_ ? slots_ : 0;
  for (Index document = documents_.first; !joined_ && document < documents_.end() && count < enough;
       ++document)
    count += divide_up(length_of(document), objective_->window());
  return std::min(count, enough);
}

std::vector<Index> WindowedCorpus::sentence_starts(Range window) const {
  const auto start = [&](Index sentence) { return source_->first_token(sentence); };
  std::vector<Index> starts;
  for (Index next = bisect({0, source_->sentences()}, window.first, start) + 1;
       start(next) < window.end(); ++next)
    starts.push_back(start(next) - window.first);
  if (!std::ranges::is_sorted(starts) || (!starts.empty() && starts.front() < 0))
    throw InputError(
        "{}.idx is damaged: its sentences are out of order near token {}; prepare the corpus again",
        name(), window.first);
  return starts;
}

// Draws text from another document. A split with only one document draws from the whole corpus.
Tokens WindowedCorpus::text_apart_from(Range window, Index length, Random& random) const {
  constexpr int most_tries = 1000;
  const Range pool = documents_.count > 1 ? documents_ : Range{0, source_->documents()};
  for (int tries = 0; tries < most_tries; ++tries) {
    const Index document = pool.first + random.below(pool.count);
    const Range text{source_->start_of(document), length_of(document)};
    const Index first = source_->first_sentence(document);
    const Index sentences = source_->first_sentence(document + 1) - first;
    if (text.count == 0 || sentences <= 0 ||
        (text.first <= window.first && window.first < text.end()))
      continue;
    const Index start = std::clamp(source_->first_token(first + random.below(sentences)),
                                   text.first, std::max(text.first, text.end() - length));
    return source_->tokens({start, std::min(length, text.end() - start)}, vocabulary_);
  }
  throw InputError(
      "{} has no second document from which to draw unrelated text; prepare it with more, or set "
      "model.bert_binary_head=false",
      name());
}

Sample WindowedCorpus::sample(Index slot, std::uint64_t noise) const {
  const Range window = window_at(slot);
  Passage passage{source_->tokens(window, vocabulary_)};
  if (objective_->needs_sentences()) {
    passage.sentence_starts = sentence_starts(window);
    passage.unrelated_text = [&](Index length, Random& draws) {
      return text_apart_from(window, length, draws);
    };
  }
  Random random(noise);
  return objective_->corrupt(std::move(passage), random);
}

}  // namespace proa::data
