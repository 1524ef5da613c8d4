// The steps have the numbers of Porter's paper, "An algorithm for suffix stripping" (1980).
#include "scores/porter_stemmer.hpp"

#include <map>
#include <string_view>
#include <vector>

namespace proa::scores {
namespace {

using Word = std::string_view;

/// Spells a word as c for each consonant and v for each vowel. A y after a consonant is a vowel.
std::string shape_of(Word word) {
  std::string shape;
  for (const char letter : word) {
    const bool is_vowel =
        Word("aeiou").find(letter) != Word::npos || (letter == 'y' && shape.ends_with('c'));
    shape += is_vowel ? 'v' : 'c';
  }
  return shape;
}

/// Porter's m, which is roughly the number of syllables after the first consonants.
int measure(Word stem) {
  const std::string shape = shape_of(stem);
  int count = 0;
  for (std::size_t at = 0; (at = shape.find("vc", at)) != std::string::npos; at += 2) ++count;
  return count;
}

bool ends_in_short_syllable(Word stem) {
  const std::string shape = shape_of(stem);
  return shape == "vc" || (shape.ends_with("cvc") && Word("wxy").find(stem.back()) == Word::npos);
}

Word without_last(Word word, std::size_t letters) { return word.substr(0, word.size() - letters); }

struct Replacement {
  Word suffix;
  Word ending;
};

/// Only the first suffix that fits counts, even if its stem is too short for it to be replaced.
void replace_suffix(std::string& word, int least_measure, const std::vector<Replacement>& rules) {
  for (const auto& [suffix, ending] : rules) {
    if (!word.ends_with(suffix)) continue;
    if (measure(without_last(word, suffix.size())) >= least_measure)
      word.replace(word.size() - suffix.size(), suffix.size(), ending);
    return;
  }
}

/// Steps 1a and 1b.
void remove_inflection(std::string& word) {
  replace_suffix(word, 0,
                 {{"sses", "ss"}, {"ies", word.size() == 4 ? "ie" : "i"}, {"ss", "ss"}, {"s", ""}});
  if (word.ends_with("ied"))
    return replace_suffix(word, 0, {{"ied", word.size() == 4 ? "ie" : "i"}});
  if (word.ends_with("eed")) return replace_suffix(word, 1, {{"eed", "ee"}});
  const std::size_t suffix = word.ends_with("ed") ? 2 : (word.ends_with("ing") ? 3 : 0);
  if (suffix == 0 || shape_of(without_last(word, suffix)).find('v') == std::string::npos) return;
  word.resize(word.size() - suffix);

  const bool ends_doubled =
      word.size() > 1 && word.back() == word[word.size() - 2] && shape_of(word).ends_with('c');
  if (ends_doubled && Word("lsz").find(word.back()) == Word::npos)
    word.pop_back();
  else if (word.ends_with("at") || word.ends_with("bl") || word.ends_with("iz") ||
           (!ends_doubled && measure(word) == 1 && ends_in_short_syllable(word)))
    word += 'e';
}

/// Steps 2 and 3.
void simplify_suffixes(std::string& word) {
  if (word.ends_with("alli")) replace_suffix(word, 1, {{"alli", "al"}});
  // The l of -logi counts toward the stem, so that "geologi" is treated like "archaeologi".
  if (word.ends_with("logi"))
    replace_suffix(word, 1, {{"ogi", "og"}});
  else
    replace_suffix(word, 1,
                   {{"ational", "ate"}, {"tional", "tion"}, {"enci", "ence"},   {"anci", "ance"},
                    {"izer", "ize"},    {"bli", "ble"},     {"entli", "ent"},   {"eli", "e"},
                    {"ousli", "ous"},   {"ization", "ize"}, {"ation", "ate"},   {"ator", "ate"},
                    {"alism", "al"},    {"iveness", "ive"}, {"fulness", "ful"}, {"ousness", "ous"},
                    {"aliti", "al"},    {"iviti", "ive"},   {"biliti", "ble"},  {"fulli", "ful"}});
  replace_suffix(word, 1,
                 {{"icate", "ic"},
                  {"ative", ""},
                  {"alize", "al"},
                  {"iciti", "ic"},
                  {"ical", "ic"},
                  {"ful", ""},
                  {"ness", ""}});
}

/// Steps 4 and 5.
void remove_suffixes(std::string& word) {
  if (word.ends_with("sion") || word.ends_with("tion"))
    replace_suffix(word, 2, {{"ion", ""}});
  else
    replace_suffix(word, 2,
                   {{"al"},
                    {"ance"},
                    {"ence"},
                    {"er"},
                    {"ic"},
                    {"able"},
                    {"ible"},
                    {"ant"},
                    {"ement"},
                    {"ment"},
                    {"ent"},
                    {"ou"},
                    {"ism"},
                    {"ate"},
                    {"iti"},
                    {"ous"},
                    {"ive"},
                    {"ize"}});
  if (word.ends_with('e')) {
    const Word stem = without_last(word, 1);
    if (measure(stem) > 1 || (measure(stem) == 1 && !ends_in_short_syllable(stem))) word.pop_back();
  }
  if (word.ends_with("ll") && measure(without_last(word, 1)) > 1) word.pop_back();
}

}  // namespace

std::string porter_stem(std::string word) {
  static const std::map<std::string, std::string> irregular{
      {"sky", "sky"},       {"skies", "sky"},       {"dying", "die"},       {"lying", "lie"},
      {"tying", "tie"},     {"news", "news"},       {"inning", "inning"},   {"innings", "inning"},
      {"outing", "outing"}, {"outings", "outing"},  {"canning", "canning"}, {"cannings", "canning"},
      {"howe", "howe"},     {"proceed", "proceed"}, {"exceed", "exceed"},   {"succeed", "succeed"}};
  if (irregular.contains(word)) return irregular.at(word);
  if (word.size() <= 2) return word;
  remove_inflection(word);
  if (word.size() > 2 && word.ends_with('y') && shape_of(without_last(word, 1)).ends_with('c'))
    word.back() = 'i';
  simplify_suffixes(word);
  remove_suffixes(word);
  return word;
}

}  // namespace proa::scores
