#include "scores/scores.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <unordered_map>

namespace proa::scores {
namespace {

constexpr const char* matched_version = "2.6.0";

using Counts = std::unordered_map<std::string, std::int64_t>;

Counts count_runs(const Units& units, std::size_t order) {
  Counts counts;
  for (std::size_t first = 0; first + order <= units.size(); ++first) {
    std::string run;
    for (std::size_t i = first; i < first + order; ++i) run += units[i] + ' ';
    ++counts[run];
  }
  return counts;
}

std::int64_t runs_in(const Units& units, int order) {
  return std::max<std::int64_t>(std::ssize(units) - order + 1, 0);
}

std::int64_t overlap(const Counts& made, const Counts& wanted) {
  std::int64_t total = 0;
  for (const auto& [run, count] : made)
    if (const auto found = wanted.find(run); found != wanted.end())
      total += std::min(count, found->second);
  return total;
}

void add_line(const Units& hypothesis, const std::vector<Units>& references, Bleu& bleu) {
  bleu.hypothesis_length += std::ssize(hypothesis);
  bleu.reference_length += std::ssize(std::ranges::min(references, {}, [&](const Units& words) {
    return std::pair(std::abs(std::ssize(words) - std::ssize(hypothesis)), words.size());
  }));
  for (int order = 1; order <= Bleu::orders; ++order) {
    Counts allowed;
    for (const Units& reference : references)
      for (const auto& [run, count] : count_runs(reference, order))
        allowed[run] = std::max(allowed[run], count);
    bleu.matches.at(order - 1) += overlap(count_runs(hypothesis, order), allowed);
    bleu.totals.at(order - 1) += runs_in(hypothesis, order);
  }
}

double ratio(std::int64_t part, std::int64_t whole) {
  return static_cast<double>(part) / static_cast<double>(whole);
}

struct ChrfOrder {
  std::int64_t made = 0, wanted = 0, matched = 0;
};
/// The counts for each order of character n-grams, followed by those of word n-grams.
using ChrfCounts = std::vector<ChrfOrder>;
constexpr int character_orders = 6;

ChrfCounts chrf_counts(const std::string& hypothesis, const std::string& reference,
                       int word_orders) {
  ChrfCounts counts;
  const auto add = [&](const Units& made, const Units& wanted, int orders) {
    for (int order = 1; order <= orders; ++order)
      counts.push_back({runs_in(wanted, order) > 0 ? runs_in(made, order) : 0,
                        runs_in(wanted, order),
                        overlap(count_runs(made, order), count_runs(wanted, order))});
  };
  add(bleu_words(hypothesis, BleuTokenizer::characters),
      bleu_words(reference, BleuTokenizer::characters), character_orders);
  add(chrf_words(hypothesis), chrf_words(reference), word_orders);
  return counts;
}

double chrf_of(const ChrfCounts& counts) {
  double precision = 0, recall = 0, orders = 0;
  for (const auto& [made, wanted, matched] : counts) {
    if (made == 0 || wanted == 0) continue;
    precision += ratio(matched, made);
    recall += ratio(matched, wanted);
    ++orders;
  }
  return recall == 0 ? 0 : 100 * 5 * precision * recall / (4 * precision + recall) / orders;
}

/// The signature's `nrefs`.
std::string count_references(const References& references) {
  const auto is_as_many = [&](const Lines& texts) {
    return texts.size() == references.front().size();
  };
  if (!std::ranges::all_of(references, is_as_many)) return "var";
  return std::to_string(references.empty() ? 1 : references.front().size());
}

}  // namespace

Bleu corpus_bleu(const Lines& hypotheses, const References& references, BleuTokenizer tokenizer) {
  Bleu bleu{.signature =
                fmt::format("nrefs:{}|case:mixed|eff:no|tok:{}|smooth:exp|version:{}",
                            count_references(references), name_of(tokenizer), matched_version)};
  for (std::size_t line = 0; line < hypotheses.size(); ++line) {
    std::vector<Units> wanted;
    for (const std::string& reference : references[line])
      wanted.push_back(bleu_words(reference, tokenizer));
    add_line(bleu_words(hypotheses[line], tokenizer), wanted, bleu);
  }
  if (bleu.hypothesis_length >= bleu.reference_length)
    bleu.brevity_penalty = 1;
  else if (bleu.hypothesis_length > 0)
    bleu.brevity_penalty = std::exp(1 - ratio(bleu.reference_length, bleu.hypothesis_length));
  if (bleu.matches.front() == 0 || bleu.totals.back() == 0) return bleu;

  double log_sum = 0;
  std::int64_t smoothing = 1;
  for (int order = 0; order < Bleu::orders; ++order) {
    const std::int64_t matches = bleu.matches.at(order), total = bleu.totals.at(order);
    log_sum += std::log(matches > 0 ? ratio(matches, total) : ratio(1, (smoothing *= 2) * total));
  }
  bleu.score = 100 * bleu.brevity_penalty * std::exp(log_sum / Bleu::orders);
  return bleu;
}

Chrf corpus_chrf(const Lines& hypotheses, const References& references, int word_orders) {
  ChrfCounts total(character_orders + word_orders);
  for (std::size_t line = 0; line < hypotheses.size(); ++line) {
    std::vector<ChrfCounts> candidates;
    for (const std::string& reference : references[line])
      candidates.push_back(chrf_counts(hypotheses[line], reference, word_orders));
    const ChrfCounts best = std::ranges::max(candidates, {}, chrf_of);
    for (std::size_t order = 0; order < total.size(); ++order) {
      total.at(order).made += best.at(order).made;
      total.at(order).wanted += best.at(order).wanted;
      total.at(order).matched += best.at(order).matched;
    }
  }
  return {chrf_of(total), fmt::format("nrefs:{}|case:mixed|eff:yes|nc:{}|nw:{}|space:no|version:{}",
                                      count_references(references), character_orders, word_orders,
                                      matched_version)};
}

}  // namespace proa::scores
