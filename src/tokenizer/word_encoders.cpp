// The three ways to split a word into pieces: WordPiece (longest match), BPE and unigram.
#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/errors.hpp"
#include "base/words.hpp"
#include "io/characters.hpp"
#include "tokenizer/merge_rules.hpp"
#include "tokenizer/pipeline_steps.hpp"

namespace proa::tokenizer {
namespace {

/// The byte offset of each character, followed by the end of the word.
std::vector<std::size_t> character_bounds(std::string_view word) {
  std::vector<std::size_t> bounds{0};
  io::for_each_character(word, [&](std::string_view bytes, UChar32 /*code_point*/) {
    bounds.push_back(bounds.back() + bytes.size());
  });
  return bounds;
}

std::string text_or_empty(const nlohmann::json& model, const char* key) {
  return model.contains(key) && !model[key].is_null() ? model[key].get<std::string>() : "";
}

Token required(const Vocabulary& vocabulary, const std::string& piece) {
  const Token id = vocabulary.find(piece);
  if (id < 0) throw InputError("its vocabulary lacks the piece {}", piece);
  return id;
}

/// Encodes text that is not in the vocabulary, as byte tokens or as the unknown token.
struct Fallback {
  Token unknown = -1;
  bool fuses = false;
  bool spells_bytes = false;

  void append(const Vocabulary& vocabulary, std::string_view text, Tokens& word) const {
    Tokens bytes;
    for (std::size_t i = 0; spells_bytes && i < text.size(); ++i)
      bytes.push_back(
          vocabulary.find(fmt::format("<0x{:02X}>", static_cast<unsigned char>(text[i]))));
    if (!bytes.empty() && std::ranges::min(bytes) >= 0)
      word.insert(word.end(), bytes.begin(), bytes.end());
    else if (unknown >= 0 && !(fuses && !word.empty() && word.back() == unknown))
      word.push_back(unknown);
  }
};

WordEncoder word_pieces(const nlohmann::json& model, const Vocabulary& vocabulary) {
  const std::string joiner = model.value("continuing_subword_prefix", "##");
  const std::size_t longest = model.value("max_input_chars_per_word", 100);
  const Token unknown = required(vocabulary, model.value("unk_token", "[UNK]"));
  return [=](std::string_view word, Tokens& tokens) {
    const std::vector<std::size_t> bounds = character_bounds(word);
    const std::size_t characters = bounds.size() - 1, before = tokens.size();
    for (std::size_t first = 0, end = 0; first < characters; first = end) {
      Token id = -1;
      for (end = characters; end > first && characters <= longest; --end) {
        const std::string part(word.substr(bounds[first], bounds[end] - bounds[first]));
        if ((id = vocabulary.find(first > 0 ? joiner + part : part)) >= 0) break;
      }
      if (id < 0) tokens.resize(before);
      tokens.push_back(id < 0 ? unknown : id);
      if (id < 0) return;
    }
  };
}

class BytePairs {
 public:
  BytePairs(const nlohmann::json& model, const Vocabulary& vocabulary)
      : vocabulary_(vocabulary),
        fallback_{vocabulary.find(text_or_empty(model, "unk_token")),
                  model.value("fuse_unk", false), model.value("byte_fallback", false)},
        whole_words_first_(model.value("ignore_merges", false)) {
    for (const char* key : {"continuing_subword_prefix", "end_of_word_suffix"})
      if (!text_or_empty(model, key).empty()) throw InputError("proa lacks BPE with a {}", key);
    if (model.contains("dropout") && model["dropout"] > 0)
      throw InputError("proa lacks BPE dropout");
    for (const nlohmann::json& merge : model.at("merges")) {
      const auto pair =
          merge.is_string() ? split(merge.get<std::string>(), ' ') : merge.get<Words>();
      if (pair.size() != 2) throw InputError("its merge {} is not two pieces", merge.dump());
      const Token left = required(vocabulary, pair[0]), right = required(vocabulary, pair[1]);
      merges_.add(left, right, required(vocabulary, pair[0] + pair[1]));
    }
  }

  void operator()(std::string_view word, Tokens& tokens) const {
    if (const Token whole = whole_words_first_ ? vocabulary_.find(word) : -1; whole >= 0)
      return tokens.push_back(whole);
    Tokens symbols;
    io::for_each_character(word, [&](std::string_view bytes, UChar32 /*code_point*/) {
      if (const Token id = vocabulary_.find(bytes); id >= 0)
        symbols.push_back(id);
      else
        fallback_.append(vocabulary_, bytes, symbols);
    });
    merges_.append_merged(std::move(symbols), tokens);
  }

 private:
  Vocabulary vocabulary_;
  Fallback fallback_;
  bool whole_words_first_;
  MergeRules merges_;
};

class Unigram {
 public:
  Unigram(const nlohmann::json& model, Vocabulary& vocabulary)
      : fallback_{model.at("unk_id"), true, model.value("byte_fallback", false)} {
    for (const nlohmann::json& entry : model.at("vocab")) {
      vocabulary.add(entry.at(0), std::ssize(scores_));
      scores_.push_back(entry.at(1));
      longest_ = std::max(longest_, entry.at(0).get<std::string>().size());
    }
    if (fallback_.unknown < 0 || fallback_.unknown >= vocabulary.size())
      throw InputError("its unk_id is no piece");
    vocabulary_ = vocabulary;
    unknown_score_ = std::ranges::min(scores_) - 10;
  }

  void operator()(std::string_view word, Tokens& tokens) const {
    const std::vector<std::size_t> bounds = character_bounds(word);
    const auto part = [&](std::size_t first, std::size_t end) {
      return word.substr(bounds[first], bounds[end] - bounds[first]);
    };
    struct Arrival {
      double score = -HUGE_VAL;
      std::size_t from = 0;
      Token id = -1;
    };
    std::vector<Arrival> best(bounds.size());
    best.front().score = 0;
    for (std::size_t first = 0; first + 1 < bounds.size(); ++first) {
      for (std::size_t end = first + 1; end < bounds.size(); ++end) {
        if (end > first + 1 && part(first, end).size() > longest_) break;
        const Token id = vocabulary_.find(part(first, end));
        if (id < 0 && end > first + 1) continue;
        const double score = best[first].score + (id < 0 ? unknown_score_ : scores_[id]);
        if (score > best[end].score) best[end] = {score, first, id};
      }
    }
    std::vector<std::size_t> ends;
    for (std::size_t end = bounds.size() - 1; end > 0; end = best[end].from) ends.push_back(end);
    Tokens cut;
    for (auto end = ends.rbegin(); end != ends.rend(); ++end) {
      if (best[*end].id >= 0)
        cut.push_back(best[*end].id);
      else
        fallback_.append(vocabulary_, part(best[*end].from, *end), cut);
    }
    tokens.insert(tokens.end(), cut.begin(), cut.end());
  }

 private:
  Fallback fallback_;
  Vocabulary vocabulary_;
  std::vector<double> scores_;
  double unknown_score_ = 0;
  std::size_t longest_ = 0;
};

}  // namespace

void Vocabulary::add(const std::string& piece, std::int64_t id) {
  if (id < 0 || id >= 1 << 24) throw InputError("the id {} of {} is not below 2^24", id, piece);
  pieces_.resize(std::max(size(), id + 1));
  pieces_[id] = piece;
  ids_[piece] = static_cast<Token>(id);
}

Token Vocabulary::find(std::string_view piece) const {
  const auto found = ids_.find(piece);
  return found == ids_.end() ? -1 : found->second;
}

// Older files do not name the model's type, so we infer it from the fields.
WordEncoder make_word_encoder(const nlohmann::json& model, Vocabulary& vocabulary) {
  if (model.at("vocab").is_array()) return Unigram(model, vocabulary);
  for (const auto& [piece, id] : model.at("vocab").items()) vocabulary.add(piece, id);
  if (model.contains("merges")) return BytePairs(model, vocabulary);
  if (const std::string type = model.value("type", "WordPiece"); type != "WordPiece")
    throw InputError("proa lacks its model {}", type);
  return word_pieces(model, vocabulary);
}

}  // namespace proa::tokenizer
