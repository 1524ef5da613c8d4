#include "tokenizer/tokenizer_json.hpp"

#include <algorithm>
#include <cstring>
#include <nlohmann/json.hpp>

#include "base/errors.hpp"
#include "base/words.hpp"
#include "io/base64.hpp"
#include "tokenizer/nfc_rules.hpp"
#include "tokenizer/sentencepiece_proto.hpp"

namespace proa::tokenizer {
namespace {

using Json = nlohmann::json;
using Words = std::vector<std::string>;

Json special_tokens(const Json& vocabulary, std::initializer_list<const char*> names) {
  Json added = Json::array();
  for (const char* name : names)
    if (vocabulary.contains(name)) added.push_back(special_token(name, vocabulary[name]));
  return added;
}

Json describe_word_pieces(const TokenizerFiles& files) {
  Json vocabulary = Json::object();
  Words lines = split(files.model, '\n');
  while (!lines.empty() && trimmed(lines.back()).empty()) lines.pop_back();
  for (std::size_t id = 0; id < lines.size(); ++id)
    vocabulary[std::string(trimmed(lines[id]))] = id;
  return {
      {"normalizer",
       {{"type", "BertNormalizer"},
        {"clean_text", true},
        {"handle_chinese_chars", true},
        {"lowercase", files.kind == TokenizerFiles::uncased}}},
      {"pre_tokenizer", {{"type", "BertPreTokenizer"}}},
      {"decoder", {{"type", "WordPiece"}, {"prefix", "##"}, {"cleanup", false}}},
      {"added_tokens", special_tokens(vocabulary, {"[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"})},
      {"model",
       {{"type", "WordPiece"},
        {"unk_token", "[UNK]"},
        {"continuing_subword_prefix", "##"},
        {"max_input_chars_per_word", 100},
        {"vocab", vocabulary}}}};
}

Json describe_byte_pairs(const TokenizerFiles& files) {
  const Json vocabulary = Json::parse(files.model);
  Words merges = split(files.merges, '\n');
  std::erase_if(merges, [](const std::string& line) {
    return trimmed(line).empty() || line.starts_with("#version");
  });
  const Json bytes{{"type", "ByteLevel"}, {"add_prefix_space", false}, {"trim_offsets", true}};
  // RoBERTa and BART use GPT-2's file format, but have other special tokens.
  return {
      {"pre_tokenizer", bytes},
      {"decoder", bytes},
      {"added_tokens", vocabulary.contains("</s>")
                           ? special_tokens(vocabulary, {"<s>", "<pad>", "</s>", "<unk>", "<mask>"})
                           : special_tokens(vocabulary, {"<|endoftext|>"})},
      {"model", {{"type", "BPE"}, {"vocab", vocabulary}, {"merges", merges}}}};
}

Json replacement(const char* kind, const char* pattern, const char* content) {
  return {{"type", "Replace"}, {"pattern", {{kind, pattern}}}, {"content", content}};
}

/// Derives the BPE merges. SentencePiece merges the neighbours that form the best-scoring piece,
/// and it lists its pieces best first.
Json merges_of(const Json& pieces, const Json& ids) {
  Json merges = Json::array();
  for (const Json& entry : pieces) {
    const std::string piece = entry[0];
    for (std::size_t cut = 1; cut < piece.size(); ++cut)
      if (ids.contains(piece.substr(0, cut)) && ids.contains(piece.substr(cut)))
        merges.push_back(Json::array({piece.substr(0, cut), piece.substr(cut)}));
  }
  return merges;
}

Json describe_sentencepiece(const TokenizerFiles& files) {
  const Message whole(files.model);
  const Message trainer(whole.bytes(proto::trainer));
  const Message rules(whole.bytes(proto::normalizer));
  const auto kind = trainer.number(proto::model_type, proto::unigram);
  if (kind > proto::byte_pairs || trainer.number(proto::whitespace_as_suffix, 0) != 0)
    throw InputError(
        "tokenizer.json can describe only SentencePiece's unigram and BPE models, with spaces "
        "before words");
  Json pieces = Json::array(), ids = Json::object(), added = Json::array();
  std::size_t unknown = 0;
  for (const std::string_view bytes : whole.list(proto::pieces)) {
    const Message piece(bytes);
    const std::string text(piece.bytes(proto::text));
    float score = 0;
    std::memcpy(&score, piece.bytes(proto::score).data(),
                std::min(piece.bytes(proto::score).size(), sizeof score));
    const auto type = piece.number(proto::type, proto::normal);
    if (type == proto::unknown) unknown = pieces.size();
    if (type >= proto::unknown && type <= proto::user_defined) {
      added.push_back(special_token(text, std::ssize(pieces)));
      added.back()["special"] = type != proto::user_defined;
    }
    ids[text] = pieces.size();
    pieces.push_back({text, score});
  }
  Json model = kind == proto::unigram
                   ? Json{{"type", "Unigram"}, {"unk_id", unknown}, {"vocab", pieces}}
                   : Json{{"type", "BPE"},
                          {"unk_token", pieces[unknown][0]},
                          {"fuse_unk", true},
                          {"vocab", ids},
                          {"merges", merges_of(pieces, ids)}};
  model["byte_fallback"] = trainer.number(proto::byte_fallback, 0) != 0;

  Json steps = Json::array();
  if (has_nfc_rules(files.model)) {
    // transformers applies only the shortest compiled rule that fits a grapheme, and drops the rest
    // of it, so a letter with two accents would lose one.
    steps.push_back({{"type", "NFC"}});
    steps.push_back(replacement("Regex", R"([\t\n\r])", " "));
  } else if (const std::string_view map = rules.bytes(proto::character_map); !map.empty()) {
    steps.push_back({{"type", "Precompiled"}, {"precompiled_charsmap", io::to_base64(map)}});
  }
  if (rules.number(proto::trims_spaces, 1) != 0)
    steps.push_back(replacement("Regex", R"(\A +| +\z|(?<= ) +)", ""));
  const int prefixed = static_cast<int>(rules.number(proto::dummy_prefix, 1));
  const Json decoders{replacement("String", "▁", " "),
                      {{"type", "ByteFallback"}},
                      {{"type", "Fuse"}},
                      {{"type", "Strip"}, {"content", " "}, {"start", prefixed}, {"stop", 0}}};
  return {{"normalizer", {{"type", "Sequence"}, {"normalizers", steps}}},
          {"pre_tokenizer",
           {{"type", "Metaspace"},
            {"replacement", "▁"},
            {"prepend_scheme", prefixed != 0 ? "always" : "never"},
            {"split", trainer.number(proto::splits_at_spaces, 1) != 0}}},
          {"decoder", {{"type", "Sequence"}, {"decoders", decoders}}},
          {"added_tokens", added},
          {"model", model}};
}

/// Keeps the merges whose pieces all have ids. The others would give the unknown token.
Json describe_mapped(const TokenizerFiles& files) {
  Json description = describe_sentencepiece(files);
  const Json table = Json::parse(files.merges);
  Json& model = description["model"];
  if (model["type"] != "BPE")
    throw InputError("tokenizer.json cannot describe Marian's unigram pieces");
  const Json& ids = model["vocab"] = table.at("vocab");
  Json kept = Json::array();
  for (const Json& merge : model["merges"]) {
    const std::string left = merge[0], right = merge[1];
    if (ids.contains(left) && ids.contains(right) && ids.contains(left + right))
      kept.push_back(merge);
  }
  model["merges"] = kept;
  description["added_tokens"] = table.at("added_tokens");
  return description;
}

}  // namespace

Json describe_byte_vocabulary() {
  Json ids{{"<pad>", 0}, {"</s>", 1}, {"<unk>", 2}};
  const Json added = special_tokens(ids, {"<pad>", "</s>", "<unk>"});
  for (int byte = 0; byte < 256; ++byte) ids[fmt::format("<0x{:02X}>", byte)] = byte + 3;
  const Json decoders{{{"type", "ByteFallback"}}, {{"type", "Fuse"}}};
  return {{"added_tokens", added},
          {"decoder", {{"type", "Sequence"}, {"decoders", decoders}}},
          {"model",
           {{"type", "BPE"}, {"byte_fallback", true}, {"vocab", ids}, {"merges", Json::array()}}}};
}

bool is_byte_vocabulary(const Json& description) {
  const Json& model = description.at("model");
  return model.contains("merges") && model["merges"].empty() &&
         model == describe_byte_vocabulary()["model"];
}

Json describe_tokenizer(const TokenizerFiles& files) {
  if (files.kind == TokenizerFiles::described) return Json::parse(files.model);
  if (files.kind == TokenizerFiles::byte_pairs) return describe_byte_pairs(files);
  if (files.kind == TokenizerFiles::sentencepiece) return describe_sentencepiece(files);
  if (files.kind == TokenizerFiles::mapped) return describe_mapped(files);
  if (files.kind == TokenizerFiles::you_token_to_me)
    throw InputError("transformers has no form for a YouTokenToMe tokenizer");
  return describe_word_pieces(files);
}

Json describe_whole(const Tokenizer& tokenizer) {
  Json description = describe_tokenizer(tokenizer.files());
  std::int64_t next = tokenizer.pieces().size();
  for (const std::string& name : tokenizer.special().added)
    description["added_tokens"].push_back(special_token(name, next++));
  return description;
}

std::vector<std::string> token_names(const Json& description) {
  std::vector<std::string> names;
  const auto set = [&](std::size_t id, const std::string& name) {
    if (id >= std::size_t{1} << 24U)
      throw InputError("the token {} has the id {}, which is above the limit", name, id);
    names.resize(std::max(names.size(), id + 1));
    names[id] = name;
  };
  const Json& pieces =
      description.contains("model") ? description["model"].at("vocab") : description.at("vocab");
  for (const auto& [key, entry] : pieces.items())
    pieces.is_array() ? set(names.size(), entry.at(0)) : set(entry, key);
  for (const Json& token : description.value("added_tokens", Json::array()))
    set(token.at("id"), token.at("content"));
  return names;
}

Json special_token(const std::string& content, std::int64_t id) {
  return {{"id", id},        {"content", content},  {"single_word", false}, {"lstrip", false},
          {"rstrip", false}, {"normalized", false}, {"special", true}};
}

}  // namespace proa::tokenizer
