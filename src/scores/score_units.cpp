#include "scores/score_units.hpp"

#include <unicode/uchar.h>
#include <unicode/unistr.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "base/errors.hpp"
#include "base/words.hpp"
#include "io/characters.hpp"

namespace proa::scores {
namespace {

using Text = std::u32string;
using Test = bool (*)(char32_t);

constexpr std::array tokenizer_names{"13a", "intl", "zh", "char", "none"};

/// Matches Python's definition of whitespace, which sacreBLEU uses.
bool is_space(char32_t letter) { return u_isspace(static_cast<UChar32>(letter)) != 0; }
bool in_category(char32_t letter, std::uint32_t mask) {
  return (U_GET_GC_MASK(static_cast<UChar32>(letter)) & mask) != 0;
}
bool digit(char32_t letter) { return letter >= '0' && letter <= '9'; }
bool not_digit(char32_t letter) { return !digit(letter); }
bool stop(char32_t letter) { return letter == '.' || letter == ','; }
bool hyphen(char32_t letter) { return letter == '-'; }
bool punctuation(char32_t letter) { return in_category(letter, U_GC_P_MASK); }
bool not_number(char32_t letter) { return !in_category(letter, U_GC_N_MASK); }
bool symbol(char32_t letter) { return in_category(letter, U_GC_S_MASK); }
bool anything(char32_t /*letter*/) { return true; }
bool ascii_mark(char32_t letter) {
  return letter < 128 && std::ispunct(static_cast<int>(letter)) != 0;
}
bool lone_mark(char32_t letter) {
  return ascii_mark(letter) && letter != '\'' && !hyphen(letter) && !stop(letter);
}

bool chinese(char32_t letter) {
  // sacreBLEU meant the first range to be 20000 to 2A6D6. We keep its mistake so that scores agree.
  constexpr std::array<std::pair<char32_t, char32_t>, 13> ranges{{{0x2001, 0x2A6D},
                                                                  {0x2E80, 0x2FDF},
                                                                  {0x2FF0, 0x303F},
                                                                  {0x3100, 0x312F},
                                                                  {0x31A0, 0x31EF},
                                                                  {0x3200, 0x4DB5},
                                                                  {0x4E00, 0x9FBB},
                                                                  {0xF900, 0xFA2D},
                                                                  {0xFA30, 0xFA6A},
                                                                  {0xFA70, 0xFAD9},
                                                                  {0xFE10, 0xFE1F},
                                                                  {0xFE30, 0xFE4F},
                                                                  {0xFF00, 0xFFEF}}};
  return std::ranges::any_of(
      ranges, [=](const auto& range) { return letter >= range.first && letter <= range.second; });
}

Text decoded(std::string_view bytes) {
  Text text;
  io::for_each_character(bytes, [&](std::string_view /*character*/, UChar32 code_point) {
    text += code_point < 0 ? U'\uFFFD' : static_cast<char32_t>(code_point);
  });
  return text;
}

std::string encoded(std::u32string_view text) {
  icu::UnicodeString units;
  for (const char32_t letter : text) units.append(static_cast<UChar32>(letter));
  std::string bytes;
  return units.toUTF8String(bytes);
}

Units split_at_spaces(const Text& text) {
  Units words;
  for (auto start = text.begin();
       (start = std::find_if_not(start, text.end(), is_space)) != text.end();) {
    const auto end = std::find_if(start, text.end(), is_space);
    words.push_back(encoded({std::exchange(start, end), end}));
  }
  return words;
}

Text isolated(const Text& text, Test test) {
  Text result;
  for (const char32_t letter : text) result += test(letter) ? Text{' ', letter, ' '} : Text{letter};
  return result;
}

enum class Isolate { first, second };

/// Finds adjacent characters that pass `first` and `second`, and puts spaces around the one that
/// `which` names. It makes one pass, and matches do not overlap.
Text isolated(const Text& text, Test first, Test second, Isolate which) {
  Text result;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (i + 1 == text.size() || !first(text[i]) || !second(text[i + 1])) {
      result += text[i];
      continue;
    }
    const Text pair{text[i], ' ', text[i + 1]};
    result += which == Isolate::first ? U' ' + pair : pair + U' ';
    ++i;
  }
  return result;
}

/// The rules of the WMT script mteval-v13a.
Text with_marks_apart(const Text& text) {
  const Text after = isolated(isolated(text, lone_mark), not_digit, stop, Isolate::second);
  return isolated(isolated(after, stop, not_digit, Isolate::first), digit, hyphen, Isolate::second);
}

Text unescaped(const Text& text) {
  std::string bytes = encoded(text);
  for (const auto& [from, to] : {std::pair{"<skipped>", ""},
                                 {"-\n", ""},
                                 {"&quot;", "\""},
                                 {"&amp;", "&"},
                                 {"&lt;", "<"},
                                 {"&gt;", ">"}})
    bytes = replaced(std::move(bytes), from, to);
  return decoded(bytes);
}

}  // namespace

BleuTokenizer bleu_tokenizer_named(std::string_view name) {
  const auto* found = std::ranges::find(tokenizer_names, name);
  if (found == tokenizer_names.end())
    throw InputError("--tokenize {} must be 13a, intl, zh, char or none", name);
  return static_cast<BleuTokenizer>(found - tokenizer_names.begin());
}

const char* name_of(BleuTokenizer tokenizer) {
  return tokenizer_names.at(static_cast<std::size_t>(tokenizer));
}

BleuTokenizer bleu_tokenizer_for(std::string_view language) {
  const std::string code = lower_case(language.substr(0, language.find_first_of("-_")));
  // ISO 639's codes of two and three letters. Mandarin and Cantonese also have their own.
  for (const char* chinese_code : {"zh", "zho", "chi", "cmn", "yue"})
    if (code == chinese_code) return BleuTokenizer::chinese;
  return code == "ja" || code == "jpn" ? BleuTokenizer::characters : BleuTokenizer::v13a;
}

Units bleu_words(std::string_view line, BleuTokenizer tokenizer) {
  Text text = decoded(line);
  while (!text.empty() && is_space(text.back())) text.pop_back();
  switch (tokenizer) {
    case BleuTokenizer::v13a:
      return split_at_spaces(with_marks_apart(U' ' + unescaped(text) + U' '));
    case BleuTokenizer::chinese:
      text.erase(text.begin(), std::ranges::find_if_not(text, is_space));
      return split_at_spaces(with_marks_apart(isolated(text, chinese)));
    case BleuTokenizer::international:
      text = isolated(text, not_number, punctuation, Isolate::second);
      return split_at_spaces(
          isolated(isolated(text, punctuation, not_number, Isolate::first), symbol));
    case BleuTokenizer::none: return split_at_spaces(text);
    case BleuTokenizer::characters: break;
  }
  return split_at_spaces(isolated(text, anything));
}

Units chrf_words(std::string_view line) {
  const auto is_mark = [](char byte) { return ascii_mark(static_cast<unsigned char>(byte)); };
  Units units;
  for (const std::string& word : split_at_spaces(decoded(line))) {
    const std::size_t cut =
        is_mark(word.back()) ? word.size() - 1 : (is_mark(word.front()) ? 1 : 0);
    if (cut > 0) units.push_back(word.substr(0, cut));
    units.push_back(word.substr(cut));
  }
  return units;
}

}  // namespace proa::scores
