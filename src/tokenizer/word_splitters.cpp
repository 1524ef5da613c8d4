#include <unicode/uchar.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <nlohmann/json.hpp>

#include "base/errors.hpp"
#include "io/characters.hpp"
#include "io/unicode.hpp"
#include "tokenizer/pipeline_steps.hpp"

namespace proa::tokenizer {
namespace {

constexpr const char* gpt2_words =
    R"('s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+)";

/// A byte that prints in Latin-1 stands for itself, and the others take code points from 256 on.
constexpr std::array<UChar32, 256> byte_spellings = [] {
  std::array<UChar32, 256> spellings{};
  for (UChar32 byte = 0, next = 256; byte < 256; ++byte)
    spellings.at(byte) = (byte > 32 && byte < 127) || (byte > 160 && byte != 173) ? byte : next++;
  return spellings;
}();

/// `split(word, is_first, words)` appends a word's parts.
template <class Split>
WordSplitter for_each_word(Split split) {
  return [split](const Words& words, bool at_start) {
    Words parts;
    for (const std::string& word : words) split(word, at_start && &word == words.data(), parts);
    return parts;
  };
}

WordSplitter at_spaces(bool isolate_punctuation) {
  return for_each_word([=](const std::string& text, bool /*first*/, Words& words) {
    bool open = false;
    io::for_each_character(text, [&](std::string_view bytes, UChar32 c) {
      const bool space = u_isUWhiteSpace(c) != 0;
      const bool alone =
          isolate_punctuation && (c < 128 ? std::ispunct(c) != 0 : u_ispunct(c) != 0);
      if (!space && (alone || !open)) words.emplace_back();
      if (!space) words.back() += bytes;
      open = !space && !alone;
    });
  });
}

WordSplitter byte_level(const nlohmann::json& description) {
  const bool lead = description.value("add_prefix_space", true);
  const io::Finder find =
      io::match_finder(description.value("use_regex", true) ? gpt2_words : "(?s).+");
  return for_each_word([=](const std::string& text, bool /*first*/, Words& words) {
    const std::string led = lead && !text.starts_with(' ') ? ' ' + text : text;
    for (const std::string_view word : find(led)) words.push_back(spell_bytes(word));
  });
}

WordSplitter metaspace(const nlohmann::json& description) {
  const std::string mark = description.at("replacement");
  const std::string scheme = description.value(
      "prepend_scheme", description.value("add_prefix_space", true) ? "always" : "never");
  const bool splits = description.value("split", true);
  return for_each_word([=](const std::string& text, bool first, Words& words) {
    const bool marked = text.starts_with(' ') || text.starts_with(mark);
    words.push_back(!marked && (scheme == "always" || (scheme == "first" && first)) ? mark : "");
    io::for_each_character(text, [&](std::string_view bytes, UChar32 /*code_point*/) {
      const bool space = bytes == " " || bytes == mark;
      if (space && splits && !words.back().empty()) words.emplace_back();
      words.back() += space ? mark : bytes;
    });
  });
}

WordSplitter split_in_turn(std::vector<WordSplitter> steps) {
  return [steps = std::move(steps)](Words words, bool at_start) {
    for (const WordSplitter& step : steps) words = step(std::move(words), at_start);
    return words;
  };
}

}  // namespace

std::string spell_bytes(std::string_view bytes) {
  std::string spelling;
  for (const char byte : bytes)
    io::append_character(byte_spellings.at(static_cast<unsigned char>(byte)), spelling);
  return spelling;
}

std::string unspell_bytes(std::string_view spelling) {
  std::string bytes;
  io::for_each_character(spelling, [&](std::string_view character, UChar32 code_point) {
    const auto* found = std::ranges::find(byte_spellings, code_point);
    if (found == byte_spellings.end())
      bytes += character;
    else
      bytes += static_cast<char>(found - byte_spellings.begin());
  });
  return bytes;
}

WordSplitter make_word_splitter(const nlohmann::json& description) {
  if (description.is_null()) return split_in_turn({});
  const std::string type = description.at("type");
  if (type == "BertPreTokenizer" || type == "WhitespaceSplit")
    return at_spaces(type == "BertPreTokenizer");
  if (type == "ByteLevel") return byte_level(description);
  if (type == "Metaspace") return metaspace(description);
  if (type != "Sequence") throw InputError("proa lacks its pre_tokenizer {}", type);
  std::vector<WordSplitter> steps;
  for (const nlohmann::json& step : description.at("pretokenizers"))
    steps.push_back(make_word_splitter(step));
  return split_in_turn(std::move(steps));
}

}  // namespace proa::tokenizer
