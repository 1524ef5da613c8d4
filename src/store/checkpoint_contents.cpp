// What a checkpoint keeps as bytes, made usable.
#include "store/checkpoint.hpp"

namespace proa {

Tokenizers stored_tokenizers(const Checkpoint& checkpoint) {
  const std::vector<StoredTokenizer>& stored = checkpoint.record().tokenizers;
  Tokenizers both{{stored.front().files, checkpoint.path() + "/tokenizer", stored.front().ids}};
  if (stored.size() > 1)
    both.second.emplace(stored.back().files, checkpoint.path() + "/decoder_tokenizer",
                        stored.back().ids);
  return both;
}

std::vector<StoredTokenizer> as_stored(const Tokenizers& tokenizers) {
  std::vector<StoredTokenizer> stored{{tokenizers.source.files(), tokenizers.source.special()}};
  if (tokenizers.second)
    stored.push_back({tokenizers.second->files(), tokenizers.second->special()});
  return stored;
}

Deck stored_deck(const Checkpoint& checkpoint, const std::vector<std::string>& overrides,
                 Index ranks) {
  return read_deck(parse_deck(checkpoint.record().deck, checkpoint.path() + "/deck"), overrides,
                   ranks);
}

}  // namespace proa
