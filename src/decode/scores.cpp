#include "decode/scores.hpp"

#include <unicode/uchar.h>

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "base/words.hpp"
#include "text/characters.hpp"

namespace proa {
namespace {

using Units = std::vector<std::string>;
using Counts = std::unordered_map<std::string, std::int64_t>;

/// Python's idea of a space, and so sacreBLEU's.
bool is_space(UChar32 code_point) { return u_isspace(code_point) != 0; }

Units split_at_spaces(std::string_view text) {
  Units words;
  bool between = true;
  for_each_character(text, [&](std::string_view character, UChar32 code_point) {
    if (!is_space(code_point) && between) words.emplace_back();
    if (!is_space(code_point)) words.back() += character;
    between = is_space(code_point);
  });
  return words;
}

std::string_view without_trailing_space(std::string_view text) {
  std::size_t end = 0;
  for_each_character(text, [&](std::string_view character, UChar32 code_point) {
    if (!is_space(code_point)) end = character.data() + character.size() - text.data();
  });
  return text.substr(0, end);
}

bool digit(char letter) { return letter >= '0' && letter <= '9'; }
bool not_digit(char letter) { return !digit(letter); }
bool stop(char letter) { return letter == '.' || letter == ','; }
bool hyphen(char letter) { return letter == '-'; }

enum class Isolate { first, second };

/// Puts spaces round one of each pair of bytes that matches, in one pass with no overlaps.
std::string isolated(const std::string& text, bool (*first)(char), bool (*second)(char),
                     Isolate which) {
  std::string result;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (i + 1 == text.size() || !first(text[i]) || !second(text[i + 1])) {
      result += text[i];
      continue;
    }
    const std::string pair{text[i], ' ', text[i + 1]};
    result += which == Isolate::first ? ' ' + pair : pair + ' ';
    ++i;
  }
  return result;
}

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
using ChrfCounts = std::array<ChrfOrder, 6>;

Units characters_of(std::string_view text) {
  Units characters;
  for_each_character(text, [&](std::string_view character, UChar32 code_point) {
    if (!is_space(code_point)) characters.emplace_back(character);
  });
  return characters;
}

ChrfCounts chrf_counts(const Units& hypothesis, const Units& reference) {
  ChrfCounts counts;
  for (int order = 1; order <= std::ssize(counts); ++order)
    if (runs_in(reference, order) > 0)
      counts.at(order - 1) = {runs_in(hypothesis, order), runs_in(reference, order),
                              overlap(count_runs(hypothesis, order), count_runs(reference, order))};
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

}  // namespace

Units words_13a(std::string_view line) {
  std::string text(without_trailing_space(line));
  for (const auto& [from, to] : {std::pair{"<skipped>", ""},
                                 {"-\n", ""},
                                 {"&quot;", "\""},
                                 {"&amp;", "&"},
                                 {"&lt;", "<"},
                                 {"&gt;", ">"}})
    text = replaced(std::move(text), from, to);
  constexpr std::string_view always_isolated = "!\"#$%&()*+/:;<=>?@[\\]^_`{|}~";
  std::string spaced = " ";
  for (const char letter : text + ' ')
    spaced += always_isolated.find(letter) == std::string::npos ? std::string{letter}
                                                                : std::string{' ', letter, ' '};
  spaced = isolated(spaced, not_digit, stop, Isolate::second);
  spaced = isolated(spaced, stop, not_digit, Isolate::first);
  return split_at_spaces(isolated(spaced, digit, hyphen, Isolate::second));
}

Bleu corpus_bleu(const Lines& hypotheses, const std::vector<Lines>& references) {
  Bleu bleu;
  for (std::size_t line = 0; line < hypotheses.size(); ++line) {
    std::vector<Units> wanted;
    for (const Lines& reference : references) wanted.push_back(words_13a(reference[line]));
    add_line(words_13a(hypotheses[line]), wanted, bleu);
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

double corpus_chrf(const Lines& hypotheses, const std::vector<Lines>& references) {
  ChrfCounts total;
  for (std::size_t line = 0; line < hypotheses.size(); ++line) {
    const Units hypothesis = characters_of(hypotheses[line]);
    std::vector<ChrfCounts> candidates;
    for (const Lines& reference : references)
      candidates.push_back(chrf_counts(hypothesis, characters_of(reference[line])));
    const ChrfCounts best = std::ranges::max(candidates, {}, chrf_of);
    for (std::size_t order = 0; order < total.size(); ++order) {
      total.at(order).made += best.at(order).made;
      total.at(order).wanted += best.at(order).wanted;
      total.at(order).matched += best.at(order).matched;
    }
  }
  return chrf_of(total);
}

}  // namespace proa
