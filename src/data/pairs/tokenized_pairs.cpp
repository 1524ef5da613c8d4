#include "data/pairs/tokenized_pairs.hpp"

namespace proa::data {

TokenizedPairs::TokenizedPairs(std::string name, io::WatchedFiles files, PairFormat format,
                               PairTokens pairs, std::optional<PairAugmenter> augmenter)
    : name_(std::move(name)),
      files_(std::move(files)),
      format_(std::move(format)),
      tokens_(std::move(pairs.tokens)),
      summary_(std::move(pairs.summary)),
      augmenter_(std::move(augmenter)) {}

Index TokenizedPairs::slots() const {
  return has_batches() ? std::ssize(summary_.batches.starts) - 1 : tokens_->documents();
}

Range TokenizedPairs::numbers(Index slot) const {
  if (!has_batches()) return {slot, 1};
  const std::vector<Index>& starts = summary_.batches.starts;
  return {starts[slot], starts[slot + 1] - starts[slot]};
}

Range TokenizedPairs::tokens_of(Index number, Index side) const {
  const Index pair = has_batches() ? summary_.batches.pairs.at(number) : number;
  const Index first = tokens_->first_token(2 * pair + side);
  return {first, tokens_->first_token(2 * pair + side + 1) - first};
}

Index TokenizedPairs::rough_size(Index number) const {
  return has_batches() ? 1 : tokens_of(number, 0).count;
}

Sample TokenizedPairs::sample(Index number, std::uint64_t noise) const {
  SentencePair pair{tokens_->tokens(tokens_of(number, 0), format_.tokenizers.source.size()),
                    tokens_->tokens(tokens_of(number, 1), format_.tokenizers.target().size())};
  if (augmenter_) pair = augmenter_->augment(std::move(pair), noise);
  return format_.sample(std::move(pair));
}

}  // namespace proa::data
