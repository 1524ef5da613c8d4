#include "data/pairs/pair_selector.hpp"

#include <algorithm>
#include <array>

#include "base/errors.hpp"
#include "kernels/runtime/hash.hpp"

namespace proa::data {
namespace {

/// NeMo's length of a sentence, which counts bos and eos.
std::int32_t framed_length(const Tokens& tokens) {
  return static_cast<std::int32_t>(tokens.size() + 2);
}

}  // namespace

PairSelector::PairSelector(const PairRecipe& recipe, Index prefix_tokens, Store store)
    : recipe_(recipe),
      prefix_tokens_(prefix_tokens),
      max_source_tokens_(recipe.format.max_source_tokens()),
      store_(std::move(store)) {
  recipe.format.require_room_for_text(recipe.section);
  if (prefix_tokens_ >= max_source_tokens_)
    throw InputError(
        "{}.src_prefix has {} tokens, which leaves no room for a source; raise max_seq_length = {}",
        recipe.section, prefix_tokens_, recipe.format.longest);
}

const char* PairSelector::find_defect(const ExaminedPair& pair) const {
  using Defect = TextPair::Defect;
  const Cleaning& cleaning = recipe_.cleaning;
  require_droppable(pair.defect, pair.message, cleaning, recipe_.section);
  if (pair.defect == Defect::missing_side) return TextAccount::incomplete;
  if (pair.defect == Defect::malformed) return "malformed";
  const bool is_badly_encoded =
      pair.defect == Defect::bad_encoding || pair.has_replacement_character;
  return cleaning.drops_bad_encoding && is_badly_encoded ? "with a bad encoding" : nullptr;
}

const char* PairSelector::find_cleaning_reason(const ExaminedPair& pair) {
  const Cleaning& cleaning = recipe_.cleaning;
  const Index source = std::ssize(pair.tokens.source), target = std::ssize(pair.tokens.target);
  const auto [shorter, longer] = std::minmax({std::max<Index>(source - prefix_tokens_, 0), target});
  const double ratio =
      static_cast<double>(longer) / static_cast<double>(std::max<Index>(shorter, 1));
  const auto is_held_out = [&](std::uint64_t hash) {
    return recipe_.validation_texts.contains(hash);
  };

  if (cleaning.drops_blank && pair.has_blank_side) return "with a blank side";
  if (cleaning.drops_identical && pair.source_hash == pair.target_hash)
    return "with identical sides";
  if (shorter < cleaning.shortest.value_or(0)) return "under min_length";
  if (longer > cleaning.longest.value_or(longer)) return "over max_length";
  if (ratio > cleaning.most_ratio.value_or(ratio)) return "over max_length_ratio";
  if (is_held_out(pair.source_hash) || is_held_out(pair.target_hash))
    return "in the validation set";
  if (cleaning.drops_duplicates &&
      !seen_pairs_.insert(derive(pair.source_hash, pair.target_hash)).second)
    return "duplicated";
  // NeMo's `clean` has its own rule for what is too long.
  const bool fits = source <= max_source_tokens_ && target <= recipe_.format.max_target_tokens;
  if (!fits && recipe_.overlong == Overlong::drop && !recipe_.nemo_cleaning.on)
    return TextAccount::too_long;
  return nullptr;
}

const char* PairSelector::find_nemo_reason(const SentencePair& tokens) const {
  if (!recipe_.nemo_cleaning.on) return nullptr;
  const MeasuredPair lengths{framed_length(tokens.source), framed_length(tokens.target), kept_};
  if (recipe_.overlong == Overlong::drop &&
      std::max(lengths.source, lengths.target) > recipe_.format.longest)
    return TextAccount::too_long;
  return is_clean(lengths, recipe_.nemo_cleaning) ? nullptr : "outside the limits of clean";
}

bool PairSelector::add(ExaminedPair pair) {
  ++summary_.account.read;
  const char* reason = find_defect(pair);
  if (!reason) reason = find_cleaning_reason(pair);
  if (!reason) {
    // A cleaned corpus trains exactly as its clean copy would. But the pairs that NeMo's `clean`
    // drops count for the fingerprint, since the sample order of stored runs depends on them.
    // Of a corpus that comes in batches, only the first batch counts.
    if (std::ssize(fingerprinted_) < fingerprinted_pairs && summary_.batches.pairs.empty())
      fingerprinted_.push_back(pair.tokens);
    reason = find_nemo_reason(pair.tokens);
  }
  if (reason)
    ++summary_.account.dropped[reason];
  else
    keep(pair);
  return reason == nullptr;
}

void PairSelector::keep(ExaminedPair& pair) {
  auto& [source, target] = pair.tokens;
  const Index max_target_tokens = recipe_.format.max_target_tokens;
  TextAccount& account = summary_.account;
  account.count_cuts(std::ssize(source) > max_source_tokens_,
                     std::ssize(target) > max_target_tokens);
  account.blank += pair.has_blank_side ? 1 : 0;
  account.sources += pair.source_loss;
  account.targets += pair.target_loss;

  if (recipe_.batch_tokens > 0) {
    const auto longest = static_cast<std::int32_t>(recipe_.format.longest);
    lengths_.push_back({std::min(framed_length(source), longest),
                        std::min(framed_length(target), longest), kept_});
  }
  ++kept_;
  const std::array sizes{
      static_cast<std::int32_t>(std::min(std::ssize(source), max_source_tokens_)),
      static_cast<std::int32_t>(std::min(std::ssize(target), max_target_tokens))};
  source.resize(sizes[0]);
  source.insert(source.end(), target.begin(), target.begin() + sizes[1]);
  store_(sizes, source);
}

void PairSelector::end_batch() {
  PairBatches& batches = summary_.batches;
  if (std::ssize(batches.pairs) == kept_) return;
  while (std::ssize(batches.pairs) < kept_) batches.pairs.push_back(std::ssize(batches.pairs));
  batches.starts.push_back(kept_);
}

PairSummary PairSelector::finish(const std::string& name) {
  if (kept_ == 0)
    throw InputError(
        "{} drops every pair of {}: {}. Raise max_seq_length = {} or the target's limit, or loosen "
        "`clean` and `cleaning`",
        recipe_.section, name, summary_.account.describe_counts(), recipe_.format.longest);
  if (recipe_.batch_tokens > 0)
    summary_.batches = batch_by_tokens(std::move(lengths_), recipe_.batch_tokens);
  const Index batches = std::ssize(summary_.batches.starts) - 1;
  summary_.fingerprint =
      fingerprint_pairs(batches > 0 ? batches : kept_, std::ssize(fingerprinted_),
                        [this](Index number) { return fingerprinted_[number]; });
  return std::move(summary_);
}

}  // namespace proa::data
