#include "tokenizer/tokenizer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/errors.hpp"
#include "base/words.hpp"
#include "tokenizer/long_text.hpp"

namespace proa::tokenizer {
namespace {

constexpr std::array mode_names{"<extra_id_r>", "<extra_id_s>", "<extra_id_x>"};

std::string sentinel_name(std::int64_t number) { return fmt::format("<extra_id_{}>", number); }

std::unique_ptr<Pieces> make_pieces(const TokenizerFiles& files, const std::string& origin) {
  if (files.kind == TokenizerFiles::sentencepiece) return make_sentencepiece(files.model, origin);
  if (files.kind == TokenizerFiles::you_token_to_me)
    return make_you_token_to_me(files.model, origin);
  if (files.kind == TokenizerFiles::mapped) return make_mapped_pieces(files, origin);
  return make_pipeline(files, origin);
}

/// `side` is "source" or "target".
Token find_language(const SpecialTokens& special, const std::string& code, std::string_view side) {
  if (special.languages.contains(code)) return special.languages.at(code);
  std::vector<std::string> known, alike;
  for (const auto& [name, id] : special.languages) {
    known.push_back(name);
    if (!code.empty() && name.starts_with(code.substr(0, 2))) alike.push_back(name);
  }
  if (code.empty())
    throw InputError(
        "this model needs a {} language; pass --{}-language, or set model.{}_language, with one of "
        "{}",
        side, side, side == "source" ? "src" : "tgt", join_first(known, 12));
  throw InputError(
      "this model has no {} language {}. Its codes include {}; in training, "
      "model.tokenizer.new_languages adds one",
      side, code, join_first(alike.empty() ? known : alike, 12));
}

/// transformers' clean_up_tokenization_spaces.
std::string without_spaces_before_marks(std::string text) {
  for (const std::string mark : {".", "?", "!", ","})
    text = replaced(std::move(text), " " + mark, mark);
  text = replaced(std::move(text), " ' ", "'");
  for (const std::string ending : {"n't", "'m", "'s", "'ve", "'re"})
    text = replaced(std::move(text), " " + ending, ending);
  return text;
}

}  // namespace

bool Framing::has(Token token) const {
  for (const Tokens* tokens : {&source_prefix, &source_suffix, &target_prefix, &target_suffix})
    if (std::ranges::count(*tokens, token) > 0) return true;
  return decoder_start == token;
}

Framing SpecialTokens::framing(bool marks_source) const {
  if (own_framing) return *own_framing;
  if (!marks_source) return {.decoder_start = bos};
  return {.source_prefix = {bos}, .source_suffix = {eos}, .decoder_start = bos};
}

Tokenizer::Tokenizer(TokenizerFiles files, const std::string& origin, SpecialTokens special)
    : files_(std::make_shared<TokenizerFiles>(std::move(files))),
      pieces_(make_pieces(*files_, origin)),
      special_(std::move(special)) {
  name_marks();
}

Token Tokenizer::find_or_add(const std::string& name) {
  if (const Token id = pieces_->find(name); id >= 0) return id;
  const auto place = std::ranges::find(special_.added, name) - special_.added.begin();
  if (place == std::ssize(special_.added)) special_.added.push_back(name);
  return static_cast<Token>(pieces_->size() + place);
}

void Tokenizer::add_translation_tokens() {
  if (special_.bos >= 0 && special_.eos >= 0) return;
  // NeMo accepts a SentencePiece model's special id only if it is above 0, and it adds a pad token
  // that we never use. Trained weights depend on both habits, so we copy them.
  const bool sentencepiece = files_->kind == TokenizerFiles::sentencepiece;
  const auto own_or_added = [&](Token own, const char* name) {
    return own >= (sentencepiece ? 1 : 0) ? own : find_or_add(name);
  };
  const Roles own = pieces_->roles();
  special_.pad = sentencepiece ? own_or_added(own.pad, "<pad>") : own.pad;
  special_.bos = own_or_added(own.bos, "<bos>");
  special_.eos = own_or_added(own.eos, "<eos>");
}

bool Tokenizer::frames_languages() const {
  return special_.own_framing && special_.own_framing->has(Framing::target_language);
}

Tokenizer Tokenizer::for_languages(const std::string& source, const std::string& target) const {
  if (!frames_languages()) return *this;
  Framing framing = special_.framing();
  const std::string& source_code = source.empty() ? special_.default_source : source;
  const std::string& target_code = target.empty() ? special_.default_target : target;
  // Marian's tag leads the source, where the user may also write it.
  if (target_code.empty()) std::erase(framing.source_prefix, Framing::target_language);
  const auto settle = [&](Token& token) {
    if (token == Framing::source_language) token = find_language(special_, source_code, "source");
    if (token == Framing::target_language) token = find_language(special_, target_code, "target");
  };
  for (Tokens* tokens : {&framing.source_prefix, &framing.source_suffix, &framing.target_prefix,
                         &framing.target_suffix})
    std::ranges::for_each(*tokens, settle);
  settle(framing.decoder_start);
  Tokenizer settled = *this;
  settled.special_.own_framing = framing;
  return settled;
}

void Tokenizer::add_language_tag(const std::string& language) {
  if (!frames_languages() && !special_.languages.contains(language))
    special_.languages[language] = find_or_add("<" + language + ">");
}

void Tokenizer::add_sentinels(const PretrainingTokens& wanted) {
  const std::int64_t count = special_.sentinels.empty() ? wanted.sentinels : 0;
  if (count > 0) special_.sentinels.resize(count);
  for (std::int64_t turn = 0; turn < count; ++turn) {
    const std::int64_t number = wanted.sentinels_reversed ? count - 1 - turn : turn;
    const Token own = pieces_->find("▁" + sentinel_name(number));
    special_.sentinels[number] = own >= 0 ? own : find_or_add(sentinel_name(number));
  }
  if (wanted.modes && special_.modes.empty())
    for (const char* name : mode_names) special_.modes.push_back(find_or_add(name));
}

void Tokenizer::add_pretraining_tokens(const PretrainingTokens& wanted) {
  const bool sentencepiece = files_->kind == TokenizerFiles::sentencepiece;
  const bool sentinels_first = wanted.sentinels_first || !sentencepiece;
  const Roles own = pieces_->roles();
  if (sentinels_first) add_sentinels(wanted);
  special_.cls = sentencepiece ? find_or_add("<cls>") : own.cls;
  special_.sep = sentencepiece ? find_or_add("<sep>") : own.sep;
  special_.mask =
      sentencepiece || (own.mask < 0 && wanted.needs_mask) ? find_or_add("<mask>") : own.mask;
  add_translation_tokens();
  if (!sentinels_first) add_sentinels(wanted);
  name_marks();
}

void Tokenizer::name_marks() {
  for (std::int64_t i = 0; i < std::ssize(special_.sentinels); ++i)
    marks_[special_.sentinels[i]] = sentinel_name(i);
  for (std::size_t i = 0; i < special_.modes.size(); ++i)
    marks_[special_.modes[i]] = mode_names.at(i);
  if (special_.mask >= 0) marks_[special_.mask] = "<mask>";
}

Tokens Tokenizer::encode(std::string_view text) const { return encode_in_parts(*pieces_, text); }

Tokens Tokenizer::encode_prompt(std::string_view text) const { return encode_with_names(text, -1); }

Tokens Tokenizer::encode_example(std::string_view text) const {
  return encode_with_names(text, pieces_->keeps_text() ? special_.mask : -1);
}

Tokens Tokenizer::encode_with_names(std::string_view text, Token not_named) const {
  Tokens tokens;
  const auto append = [&](std::string_view stretch) {
    std::ranges::copy(encode(stretch), std::back_inserter(tokens));
  };
  for (std::size_t at = 0; (at = text.find('<', at)) != std::string_view::npos;) {
    const auto mark = std::ranges::find_if(marks_, [&](const auto& entry) {
      return entry.first != not_named && text.substr(at).starts_with(entry.second);
    });
    if (mark == marks_.end()) {
      ++at;
      continue;
    }
    // In training, such a token replaces whole pieces, including their leading space, so we drop
    // the spaces before it.
    append(text.substr(0, text.substr(0, at).find_last_not_of(' ') + 1));
    tokens.push_back(mark->first);
    text.remove_prefix(std::exchange(at, 0) + mark->second.size());
  }
  append(text);
  return tokens;
}

std::string Tokenizer::decode(std::span<const Token> tokens) const {
  return decode_with_names(tokens, marks_);
}

std::string Tokenizer::decode_showing_unknown(std::span<const Token> tokens) const {
  TokenNames names = marks_;
  if (const Token unknown = pieces_->roles().unknown; unknown >= 0) names[unknown] = "<unk>";
  return decode_with_names(tokens, names);
}

std::string Tokenizer::decode_with_names(std::span<const Token> tokens,
                                         const TokenNames& names) const {
  std::vector<std::string> parts;
  Tokens stretch;
  const auto end_stretch = [&] {
    std::string text = pieces_->decode(std::exchange(stretch, {}));
    if (!text.empty()) parts.push_back(std::move(text));
  };
  for (const Token token : tokens) {
    if (const auto mark = names.find(token); mark != names.end()) {
      end_stretch();
      parts.push_back(mark->second);
    } else if (token < pieces_->size()) {
      stretch.push_back(token);
    }
  }
  end_stretch();
  return special_.cleans_up_spaces ? without_spaces_before_marks(join(parts, " "))
                                   : join(parts, " ");
}

}  // namespace proa::tokenizer
