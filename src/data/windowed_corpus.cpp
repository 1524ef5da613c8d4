#include "data/windowed_corpus.hpp"

#include <algorithm>

#include "base/errors.hpp"

namespace proa {

WindowedCorpus::WindowedCorpus(std::shared_ptr<const IndexedFile> file, Range documents,
                               std::shared_ptr<const SpanCorruption> noise, Index vocabulary)
    : file_(std::move(file)),
      documents_(documents),
      noise_(std::move(noise)),
      vocabulary_(vocabulary),
      first_token_(file_->start_of(documents.first)) {}

// Reading the opening tokens also catches, before step 1, a corpus made with a larger tokenizer.
std::uint64_t WindowedCorpus::fingerprint() const {
  constexpr Index opening = 4096;
  std::uint64_t key = derive(derive(documents_.first, documents_.count), tokens());
  for (const Token token : file_->tokens({first_token_, std::min(opening, tokens())}, vocabulary_))
    key = derive(key, token);
  return key;
}

Index WindowedCorpus::first_slot(Index document) const {
  return document - documents_.first +
         (file_->start_of(document) - first_token_) / noise_->window();
}

Index WindowedCorpus::length_of(Index document) const {
  const Index length = file_->start_of(document + 1) - file_->start_of(document);
  if (length < 0)
    throw InputError(
        "{}.idx is damaged: document {} ends before it starts; prepare the corpus "
        "again",
        name(), document);
  return length;
}

Range WindowedCorpus::window_at(Index slot) const {
  Index document = documents_.first;
  for (Index beyond = documents_.end(); beyond - document > 1;) {
    const Index middle = document + (beyond - document) / 2;
    (first_slot(middle) <= slot ? document : beyond) = middle;
  }
  const Index length = length_of(document), windows = divide_up(length, noise_->window());
  const Index number = slot - first_slot(document);
  if (number >= windows) return {};
  const Range window = even_share(length, windows, number);
  return {file_->start_of(document) + window.first, window.count};
}

Index WindowedCorpus::count_samples(Index enough) const {
  Index count = 0;
  for (Index document = documents_.first; document < documents_.end() && count < enough; ++document)
    count += divide_up(length_of(document), noise_->window());
  return std::min(count, enough);
}

Sample WindowedCorpus::sample(Index slot, std::uint64_t noise) const {
  return noise_->corrupt(file_->tokens(window_at(slot), vocabulary_), noise);
}

}  // namespace proa
