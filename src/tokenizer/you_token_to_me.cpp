// YouTokenToMe's BPE models. The file is all numbers: the counts of characters and of merges; a
// code point and its id for each character; two ids and their result for each merge; and the ids
// of unk, pad, bos and eos.
#include <unicode/unistr.h>

#include <algorithm>
#include <sstream>

#include "base/errors.hpp"
#include "io/characters.hpp"
#include "tokenizer/merge_rules.hpp"

namespace proa::tokenizer {
namespace {

constexpr UChar32 word_start = 0x2581;
constexpr std::string_view word_mark = "▁";
/// Without a limit, a chain of merges could double a piece's length with every line.
constexpr std::size_t longest_piece = 4096;

bool separates_words(UChar32 code_point) {
  return code_point == ' ' || (code_point >= '\t' && code_point <= '\r') ||
         code_point == word_start;
}

class YouTokenToMe : public Pieces {
 public:
  YouTokenToMe(const std::string& model, std::string origin) : origin_(std::move(origin)) {
    std::istringstream numbers(model);
    const auto next = [&](std::int64_t least, std::int64_t end) {
      std::int64_t number = 0;
      if (!(numbers >> number)) damaged("it ends early");
      if (number < least || number >= end) damaged(fmt::format("{} is out of range", number));
      return static_cast<Token>(number);
    };
    const std::int64_t most = std::min<std::int64_t>(std::ssize(model), 1 << 24);
    const Token characters = next(1, most), merges = next(0, most), ids = characters + merges + 4;
    pieces_.resize(ids);
    for (Token i = 0; i < characters; ++i) {
      const UChar32 code_point = next(0, 0x110000);
      std::string text;
      define(by_character_[code_point] = next(0, ids),
             icu::UnicodeString(code_point).toUTF8String(text));
    }
    for (Token i = 0; i < merges; ++i) {
      const Token left = next(0, ids), right = next(0, ids), result = next(0, ids);
      if (pieces_[left].empty() || pieces_[right].empty()) damaged("it merges an unknown piece");
      define(result, pieces_[left] + pieces_[right]);
      merges_.add(left, right, result);
    }
    unknown_ = next(0, ids);
    roles_ = {
        .pad = next(-1, ids), .bos = next(-1, ids), .eos = next(-1, ids), .unknown = unknown_};
    if (!by_character_.contains(word_start)) damaged("it has no piece for a space");
    const Token last_special = std::max({unknown_, roles_.pad, roles_.bos, roles_.eos});
    while (size() > last_special + 1 && pieces_.back().empty()) pieces_.pop_back();
  }

  std::int64_t size() const override { return std::ssize(pieces_); }

  Token find(const std::string& piece) const override {
    const auto found = std::ranges::find(pieces_, piece);
    return found == pieces_.end() ? -1 : static_cast<Token>(found - pieces_.begin());
  }

  std::string piece(Token token) const override {
    for (const auto& [id, name] : {std::pair{roles_.pad, "<PAD>"},
                                   {roles_.unknown, "<UNK>"},
                                   {roles_.bos, "<BOS>"},
                                   {roles_.eos, "<EOS>"}})
      if (token == id) return name;
    return pieces_[token];
  }

  bool continues_word(Token token) const override {
    return !pieces_[token].empty() && !pieces_[token].starts_with(word_mark);
  }

  Roles roles() const override { return roles_; }

  Tokens encode(std::string_view text) const override {
    Tokens tokens, word;
    io::for_each_character(text, [&](std::string_view /*bytes*/, UChar32 code_point) {
      if (separates_words(code_point))
        return merges_.append_merged(std::exchange(word, {}), tokens);
      if (word.empty()) word.push_back(by_character_.at(word_start));
      if (const auto known = by_character_.find(code_point); known != by_character_.end())
        word.push_back(known->second);
      else if (word.back() != unknown_)
        word.push_back(unknown_);
    });
    merges_.append_merged(word, tokens);
    return tokens;
  }

  std::string decode(std::span<const Token> tokens) const override {
    std::string text;
    for (const Token token : tokens) {
      const std::string& piece = pieces_[token];
      text += piece.starts_with(word_mark) ? ' ' + piece.substr(word_mark.size()) : piece;
    }
    return text.substr(text.starts_with(' ') ? 1 : 0);
  }

 private:
  [[noreturn]] void damaged(const std::string& fault) const {
    throw InputError("{} is a damaged YouTokenToMe model: {}", origin_, fault);
  }

  void define(Token id, std::string piece) {
    if (!pieces_[id].empty()) damaged(fmt::format("it defines id {} twice", id));
    if (piece.size() > longest_piece) damaged(fmt::format("piece {} is too long", id));
    pieces_[id] = std::move(piece);
  }

  std::string origin_;
  /// Empty for the special ids.
  std::vector<std::string> pieces_;
  std::unordered_map<UChar32, Token> by_character_;
  MergeRules merges_;
  Token unknown_ = 0;
  Roles roles_;
};

}  // namespace

std::unique_ptr<Pieces> make_you_token_to_me(const std::string& model, const std::string& origin) {
  return std::make_unique<YouTokenToMe>(model, origin);
}

}  // namespace proa::tokenizer
