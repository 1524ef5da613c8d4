// Converts between tokenizers and the form in which a checkpoint stores them.
#include "checkpoint/checkpoint.hpp"

namespace proa::checkpoint {

tokenizer::Tokenizers stored_tokenizers(const Checkpoint& checkpoint) {
  const std::vector<StoredTokenizer>& stored = checkpoint.record().tokenizers;
  tokenizer::Tokenizers both{
      {stored.front().files, checkpoint.path() + "/tokenizer", stored.front().ids}};
  if (stored.size() > 1)
    both.second.emplace(stored.back().files, checkpoint.path() + "/decoder_tokenizer",
                        stored.back().ids);
  return both;
}

std::vector<StoredTokenizer> as_stored(const tokenizer::Tokenizers& tokenizers) {
  std::vector<StoredTokenizer> stored{{tokenizers.source.files(), tokenizers.source.special()}};
  if (tokenizers.second)
    stored.push_back({tokenizers.second->files(), tokenizers.second->special()});
  return stored;
}

}  // namespace proa::checkpoint
