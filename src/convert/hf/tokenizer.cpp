#include "convert/hf/tokenizer.hpp"

#include <algorithm>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "base/console.hpp"
#include "base/errors.hpp"
#include "base/files.hpp"
#include "base/words.hpp"
#include "convert/hf/family.hpp"
#include "data/pairs/pair_format.hpp"
#include "deck/tokenizers.hpp"
#include "io/line_reader.hpp"
#include "tokenizer/tokenizer_json.hpp"

namespace proa::convert {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;

tokenizer::TokenizerFiles find_files(const fs::path& folder, const deck::TokenizerConfig& offered) {
  const auto has = [&](const char* name) {
    std::error_code absent;
    return fs::exists(folder / name, absent);
  };
  for (const char* name : {"tokenizer.json", "spiece.model"})
    if (has(name)) return tokenizer::TokenizerFiles::read(folder / name);
  if (has("vocab.json"))
    return tokenizer::TokenizerFiles::read(folder / "vocab.json", folder / "merges.txt");
  if (has("vocab.txt"))
    return tokenizer::TokenizerFiles::read(
        folder / "vocab.txt", "",
        !has("tokenizer_config.json") ||
            read_json(folder / "tokenizer_config.json").value("do_lower_case", true));
  if (offered.path().empty())
    throw InputError(
        "{} has no tokenizer.json, spiece.model, vocab.txt or vocab.json; add one, or set "
        "model.tokenizer.model",
        folder.string());
  return deck::read_named(offered).files();
}

/// Some BARTs have no embedding row for their tokenizer's last token, the mask.
void drop_added_tokens_from(Index rows, Json& description) {
  Json& added = description["added_tokens"];
  while (!added.empty() && added.back().at("id") >= rows) {
    if (Json& pieces = description["model"]["vocab"]; pieces.is_object())
      pieces.erase(added.back().at("content").get<std::string>());
    added.erase(added.size() - 1);
  }
}

/// Finds the sentinels and UL2's mode tokens, if the vocabulary has them.
void find_sentinels(const tokenizer::Pieces& pieces, tokenizer::SpecialTokens& special) {
  const auto find = [&](const std::string& name) {
    return std::max(pieces.find(name), pieces.find("▁" + name));
  };
  for (Token id = 0; (id = find(fmt::format("<extra_id_{}>", special.sentinels.size()))) >= 0;)
    special.sentinels.push_back(id);
  for (const char* name : {"<extra_id_r>", "<extra_id_s>", "<extra_id_x>"})
    if (find(name) >= 0) special.modes.push_back(find(name));
}

/// Declares our added tokens in `description`, and returns the name of every id.
std::vector<std::string> complete_vocabulary(const tokenizer::Tokenizer& tokenizer,
                                             Json& description) {
  std::vector<std::string> names(tokenizer.size());
  const Json& pieces = description["model"]["vocab"];
  Index next = 0;
  for (const auto& [key, entry] : pieces.items())
    if (pieces.is_array())
      names.at(next++) = entry.at(0);
    else
      names.at(entry.get<Index>()) = key;
  next = tokenizer.pieces().size();
  for (const std::string& name : tokenizer.special().added)
    description["added_tokens"].push_back(tokenizer::special_token(name, next++));
  for (const Json& token : description["added_tokens"])
    names.at(token.at("id").get<Index>()) = token.at("content");
  return names;
}

/// A placeholder for the text in a list of special tokens.
constexpr Token text = -1;

Json template_of(const Tokens& single, const std::vector<std::string>& names) {
  Json processor{{"type", "TemplateProcessing"}, {"special_tokens", Json::object()}};
  const auto add = [&](const char* form, Token token, int segment) {
    const bool is_text = token == text;
    processor[form].push_back(
        {{is_text ? "Sequence" : "SpecialToken",
          {{"id", is_text ? std::string(segment == 0 ? "A" : "B") : names[token]},
           {"type_id", segment}}}});
    if (!is_text)
      processor["special_tokens"][names[token]] = {
          {"id", names[token]}, {"ids", {token}}, {"tokens", {names[token]}}};
  };
  for (const Token token : single)
    for (const char* form : {"single", "pair"}) add(form, token, 0);
  for (auto token = std::ranges::find(single, text); token != single.end(); ++token)
    add("pair", *token, 1);
  return processor;
}

}  // namespace

Json read_json(const std::string& path) {
  Json read = Json::parse(join(io::read_lines(path), "\n"), nullptr, false);
  if (!read.is_object()) throw InputError("{} is not a whole JSON object", path);
  return read;
}

tokenizer::Tokenizer read_hf_tokenizer(const std::string& folder, const Json& settings,
                                       const HfFamily& family,
                                       const deck::TokenizerConfig& offered) {
  const Index rows = settings.at("vocab_size");
  const std::string origin = "the tokenizer of " + folder;
  tokenizer::Tokenizer plain(find_files(folder, offered), origin);
  const bool described = plain.files().kind == tokenizer::TokenizerFiles::described;
  Json description = described ? Json::parse(plain.files().model) : Json::object();
  if (plain.size() > rows) {
    description = tokenizer::describe_tokenizer(plain.files());
    drop_added_tokens_from(rows, description);
    plain = {{std::string(tokenizer::TokenizerFiles::described), description.dump()}, origin};
  }
  const tokenizer::Roles roles = plain.pieces().roles();
  tokenizer::SpecialTokens special{.pad = roles.pad,
                                   .bos = roles.bos,
                                   .eos = roles.eos,
                                   .cls = roles.cls,
                                   .sep = roles.sep,
                                   .mask = roles.mask};
  find_sentinels(plain.pieces(), special);
  const Json single_text = description.value("/post_processor/single"_json_pointer, Json::array());
  family.read_special_tokens({.folder = folder,
                              .config = settings,
                              .template_length = static_cast<Index>(single_text.size()),
                              .vocabulary_size = plain.size()},
                             special);
  // transformers adds T5's sentinels to a bare SentencePiece model, last one first.
  constexpr Index sentinels = 100;
  if (plain.files().kind == tokenizer::TokenizerFiles::sentencepiece && special.sentinels.empty() &&
      plain.size() + sentinels <= rows)
    for (Index number = 0; number < sentinels; ++number) {
      special.added.push_back(fmt::format("<extra_id_{}>", sentinels - 1 - number));
      special.sentinels.push_back(static_cast<Token>(plain.size() + sentinels - 1 - number));
    }
  return {plain.files(), origin, special};
}

void write_hf_tokenizer(const std::string& folder, const tokenizer::Tokenizer& tokenizer,
                        const deck::Config& config) {
  const tokenizer::SpecialTokens& special = tokenizer.special();
  const bool bert = config.model.encoder_only;
  Json description = tokenizer::describe_tokenizer(tokenizer.files());
  const std::vector<std::string> names = complete_vocabulary(tokenizer, description);
  Tokens marks = bert ? Tokens{special.cls, text, special.sep}
                      : data::PairFormat{{tokenizer}, 8, {}, config.marks_sources()}.source({text});
  if (!special.languages.empty() && marks.front() != text) {
    note("Note: start each source with its target's tag and then {0}, as in <{1}>{0}",
         names[marks.front()], special.languages.begin()->first);
    marks.erase(marks.begin());
  }
  // BART's own post-processor also frames the labels and pairs as it should, so it is kept.
  if (special.framing().target_prefix.empty() || description["post_processor"].is_null())
    description["post_processor"] = template_of(marks, names);
  write_file(fs::path(folder) / "tokenizer.json", description.dump());

  Json settings{{"tokenizer_class", "PreTrainedTokenizerFast"},
                {"clean_up_tokenization_spaces", false},
                {"model_max_length", config.model.learns_positions(config.model.encoder)
                                         ? config.model.max_positions
                                         : config.source_length()},
                {"model_input_names", {"input_ids", "attention_mask"}}};
  if (config.model.segments > 0) settings["model_input_names"].push_back("token_type_ids");
  for (const auto& [key, id] :
       {std::pair{"pad_token", special.pad >= 0 ? special.pad : special.eos},
        {"bos_token", special.bos},
        {"eos_token", special.eos},
        {"cls_token", special.cls},
        {"sep_token", special.sep},
        {"mask_token", special.mask}})
    if (id >= 0) settings[key] = names[id];
  write_file(fs::path(folder) / "tokenizer_config.json", settings.dump(2) + '\n');
}

}  // namespace proa::convert
