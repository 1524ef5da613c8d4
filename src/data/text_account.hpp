#pragma once

#include <map>
#include <string>
#include <vector>

#include "kernels/runtime/tensor.hpp"
#include "tokenizer/text_loss.hpp"

namespace proa::data {

/// What became of a corpus on its way to the model: what was read, dropped, cut and turned into the
/// unknown token.
struct TextAccount {
  /// The reason under which pairs are dropped for exceeding the model's lengths.
  static constexpr const char* too_long = "too long";
  /// The reason for dropping a unit of a TMX file.
  static constexpr const char* incomplete = "without both languages";

  /// What is counted, such as "pair".
  std::string unit = "pair";
  Index read = 0;
  /// The number dropped for each reason, which is worded to follow a number.
  std::map<std::string, Index> dropped;
  /// The number that were cut on any side, and on each.
  Index cut = 0, cut_sources = 0, cut_targets = 0;
  /// The number that were kept although a side is blank.
  Index blank = 0;
  /// If positive, the cuts and the tokens were counted on only so many, evenly spaced.
  Index sampled = 0;
  /// These cover the text that was kept.
  tokenizer::TextLoss sources, targets;

  Index kept() const;
  void count_cuts(bool source, bool target);

  /// "6,644 pairs read, 12 dropped (3 blank, 9 too long), 5 cut (5 sources, 0 targets)"
  std::string describe_counts() const;
  /// The counts, and then the tokens of each side.
  std::vector<std::string> describe() const;
  /// Warns if much of the text is lost. `name` is the corpus's.
  void warn(const std::string& name) const;
};

/// The indices of up to 20,000 evenly spaced items of `count`, for an account that is sampled.
std::vector<Index> sample_for_account(Index count);

}  // namespace proa::data
