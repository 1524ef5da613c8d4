#include "tokenizer/extension.hpp"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <set>

#include "base/errors.hpp"
#include "base/words.hpp"
#include "io/characters.hpp"
#include "tokenizer/missing_pieces.hpp"
#include "tokenizer/pipeline_steps.hpp"
#include "tokenizer/tokenizer_json.hpp"

namespace proa::tokenizer {
namespace {

using Json = nlohmann::json;

/// Splits the words of a corpus as a tokenizer.json does, and keeps those with a missing character.
class MissingWords {
 public:
  explicit MissingWords(const Json& description)
      : normalize_(make_normalizer(description.value("normalizer", Json()))),
        split_(make_word_splitter(description.value("pre_tokenizer", Json()))),
        encode_word_(make_word_encoder(description.at("model"), vocabulary_)),
        is_word_piece_(description["model"].at("vocab").is_object() &&
                       !description["model"].contains("merges")),
        joiner_(is_word_piece_ ? description["model"].value("continuing_subword_prefix", "##")
                               : "") {}

  std::vector<SplitWord> find(const TextCorpus& corpus) const {
    std::map<std::string, std::int64_t> counts;
    corpus([&](std::string_view text, bool /*is_target*/) {
      for (const std::string& word : split_({normalize_(std::string(text))}, true)) ++counts[word];
    });
    std::vector<SplitWord> words;
    for (const auto& [word, count] : counts)
      if (auto parts = split_word(word); std::ranges::any_of(parts, &SplitWord::Part::is_new))
        words.push_back({std::move(parts), count});
    return words;
  }

  bool is_word_piece() const { return is_word_piece_; }

 private:
  std::vector<SplitWord::Part> split_word(const std::string& word) const {
    std::vector<SplitWord::Part> parts;
    std::string known;
    const auto split_known = [&] {
      Tokens tokens;
      if (!known.empty() && !is_word_piece_) encode_word_(known, tokens);
      for (const Token token : tokens) parts.push_back({vocabulary_.piece(token)});
      known.clear();
    };
    io::for_each_character(word, [&](std::string_view character, UChar32 /*code_point*/) {
      const std::string piece =
          (character.data() == word.data() ? "" : joiner_) + std::string(character);
      if (vocabulary_.find(piece) >= 0) {
        known += character;
        return;
      }
      split_known();
      parts.push_back({piece, true});
    });
    split_known();
    return parts;
  }

  Vocabulary vocabulary_;
  Normalizer normalize_;
  WordSplitter split_;
  WordEncoder encode_word_;
  bool is_word_piece_;
  std::string joiner_;
};

/// A unigram model needs its pieces in one list, so the added tokens after it must join it.
void append_unigram_pieces(const std::vector<NewPiece>& pieces, Json& description) {
  const std::vector<std::string> names = token_names(description);
  Json& vocabulary = description["model"]["vocab"];
  while (vocabulary.size() < names.size()) vocabulary.push_back({names[vocabulary.size()], 0.0});
  std::map<std::string, double> scores;
  for (const Json& entry : vocabulary) scores[entry[0]] = entry[1];
  double total = 0;
  for (const NewPiece& piece : pieces) total += static_cast<double>(piece.count);
  for (const NewPiece& piece : pieces) {
    if (scores.contains(piece.text)) continue;
    double score = std::log(static_cast<double>(piece.count) / total);
    // A piece is used only if it scores better than its halves together.
    if (!piece.left.empty())
      score = std::max(score, 0.99 * (scores[piece.left] + scores[piece.right]));
    vocabulary.push_back({piece.text, scores[piece.text] = score});
  }
}

void add_missing_pieces(const Extension& extension, Json& description) {
  Json& model = description["model"];
  const bool has_bytes =
      model.value("byte_fallback", false) ||
      description.value("pre_tokenizer", Json()).dump().find("ByteLevel") != std::string::npos;
  if (has_bytes) return;  // it can spell any text
  const MissingWords missing(description);
  const std::vector<NewPiece> pieces = find_missing_pieces(
      missing.find(extension.corpus), missing.is_word_piece() ? 0 : extension.most_pieces);
  if (pieces.empty()) return;
  if (model["vocab"].is_array()) return append_unigram_pieces(pieces, description);

  std::size_t next = token_names(description).size();
  // transformers numbers an added token that the vocabulary lacks from the vocabulary's size.
  for (const Json& token : description["added_tokens"])
    model["vocab"][token.at("content").get<std::string>()] = token.at("id");
  const bool has_text_merges =
      model.contains("merges") && !model["merges"].empty() && model["merges"][0].is_string();
  for (const NewPiece& piece : pieces) {
    if (!model["vocab"].contains(piece.text)) model["vocab"][piece.text] = next++;
    if (piece.left.empty()) continue;
    model["merges"].push_back(has_text_merges ? Json(piece.left + " " + piece.right)
                                              : Json::array({piece.left, piece.right}));
  }
}

/// `description` may also be the table of a mapped tokenizer.
void add_named_tokens(const Extension& extension, Json& description) {
  std::vector<std::string> names = token_names(description);
  for (const auto* list : {&extension.tags, &extension.tokens}) {
    for (const std::string& name : *list) {
      if (trimmed(name).empty()) throw InputError("a new token may not be blank");
      const Json& added = description["added_tokens"];
      if (std::ranges::any_of(added,
                              [&](const Json& token) { return token.at("content") == name; }))
        continue;
      const auto id = std::ranges::find(names, name) - names.begin();
      if (id == std::ssize(names)) names.push_back(name);
      description["added_tokens"].push_back(special_token(name, id));
      description["added_tokens"].back()["special"] = list == &extension.tags;
    }
  }
}

/// Marian splits text with SentencePiece, which cannot be changed. But it looks the results up by
/// their strings, so its table can get those that are missing.
Tokenizers extended_marian(const Tokenizers& old, const Extension& extension) {
  if (old.source.files().merges != old.target().files().merges)
    throw InputError("a Marian model with separate vocabularies cannot be extended");
  Json table = Json::parse(old.source.files().merges);
  std::set<std::string> missing(extension.tags.begin(), extension.tags.end());
  const auto split_source = make_piece_splitter(old.source.files().model),
             split_target = make_piece_splitter(old.target().files().model);
  if (extension.corpus)
    extension.corpus([&](std::string_view text, bool is_target) {
      for (const std::string& piece : (is_target ? split_target : split_source)(text))
        missing.insert(piece);
    });
  std::int64_t next = old.source.size();
  for (const Json& token : table["added_tokens"])
    table["vocab"][token.at("content").get<std::string>()] = token.at("id");
  for (const std::string& piece : missing)
    if (!table["vocab"].contains(piece)) table["vocab"][piece] = next++;
  add_named_tokens({.tokens = extension.tokens}, table);
  const auto with_table = [&](const Tokenizer& side) {
    return Tokenizer({side.files().kind, side.files().model, table.dump()},
                     "the extended tokenizer", side.special());
  };
  return {with_table(old.source), with_table(old.target())};
}

}  // namespace

Tokenizers extended(const Tokenizers& tokenizers, const Extension& extension) {
  const Tokenizer& old = tokenizers.source;
  if (tokenizers.second && old.files().kind == TokenizerFiles::mapped)
    return extended_marian(tokenizers, extension);
  if (tokenizers.second) throw InputError("a model with two tokenizers cannot be extended");
  Json description = describe_whole(old);
  const Json before = description;
  if (extension.corpus) add_missing_pieces(extension, description);
  add_named_tokens(extension, description);
  if (description == before) return tokenizers;
  SpecialTokens special = old.special();
  special.added.clear();  // the description has them now
  return {Tokenizer({std::string(TokenizerFiles::described), description.dump()},
                    "the extended tokenizer", special)};
}

std::vector<TokenText> texts_of_tokens(const Tokenizer& tokenizer, std::int64_t first) {
  const bool is_mapped = tokenizer.files().kind == TokenizerFiles::mapped;
  std::vector<std::string> names =
      token_names(is_mapped ? Json::parse(tokenizer.files().merges) : describe_whole(tokenizer));
  names.resize(tokenizer.size());
  std::vector<TokenText> texts;
  for (const std::string& name : std::span(names).subspan(first))
    texts.push_back(
        {replaced(name.starts_with("##") ? name.substr(2) : name, "▁", ""), name.starts_with("▁")});
  return texts;
}

}  // namespace proa::tokenizer
