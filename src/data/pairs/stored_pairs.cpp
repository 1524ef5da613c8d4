#include "data/pairs/stored_pairs.hpp"

#include <algorithm>

#include "base/errors.hpp"
#include "base/random.hpp"

namespace proa::data {
namespace {

void count_unknown(const Tokens& tokens, const tokenizer::Tokenizer& tokenizer,
                   tokenizer::TextLoss& loss) {
  loss.tokens += std::ssize(tokens);
  loss.unknown_tokens += std::ranges::count(tokens, tokenizer.pieces().roles().unknown);
}

}  // namespace

TextAccount sample_account(const StoredPairs& corpus, const PairFormat& format) {
  // Every rank does this at every launch, and each slot may cost a seek.
  const Index slots = std::min<Index>(corpus.slots(), corpus.has_batches() ? 64 : 1000);
  const Index max_source_tokens = format.max_source_tokens();
  TextAccount account{.unit = corpus.has_batches() ? "batch" : "pair", .read = corpus.slots()};
  for (Index i = 0; i < slots; ++i) {
    try {
      const Range numbers = corpus.numbers(permuted(0, corpus.slots(), i));
      for (Index number = numbers.first; number < numbers.end(); ++number) {
        const auto [source, target] = corpus.pair(number);
        account.count_cuts(std::ssize(source) > max_source_tokens,
                           std::ssize(target) > format.max_target_tokens);
        count_unknown(source, format.tokenizers.source, account.sources);
        count_unknown(target, format.tokenizers.target(), account.targets);
        ++account.sampled;
      }
    } catch (const InputError&) {
      break;  // training reports the damage if it gets there
    }
  }
  if (!corpus.has_batches() && account.sampled == account.read) account.sampled = 0;
  return account;
}

}  // namespace proa::data
