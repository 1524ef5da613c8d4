#include "deck/tokenizers.hpp"

#include "base/errors.hpp"
#include "base/words.hpp"

namespace proa::deck {
namespace {

std::string_view expected_kind(const TokenizerConfig& settings) {
  if (settings.library == TokenizerLibrary::sentencepiece)
    return tokenizer::TokenizerFiles::sentencepiece;
  if (settings.library == TokenizerLibrary::yttm) return tokenizer::TokenizerFiles::you_token_to_me;
  if (settings.library == TokenizerLibrary::huggingface)
    return tokenizer::TokenizerFiles::described;
  if (settings.type == "BertWordPieceCase") return tokenizer::TokenizerFiles::cased;
  if (settings.type == "BertWordPieceLowerCase") return tokenizer::TokenizerFiles::uncased;
  if (settings.type == "GPT2BPETokenizer") return tokenizer::TokenizerFiles::byte_pairs;
  throw InputError(
      "{}.type = {} must be BertWordPieceCase, BertWordPieceLowerCase or "
      "GPT2BPETokenizer",
      settings.section, settings.type);
}

constexpr std::string_view archived = "nemo:";

tokenizer::TokenizerFiles read_files(const TokenizerConfig& settings, bool lower_case,
                                     const ArchiveReader& archive) {
  const std::string path = settings.path();
  const std::string merges =
      settings.library == TokenizerLibrary::megatron ? settings.merge_file : "";
  if (!path.starts_with(archived)) return tokenizer::TokenizerFiles::read(path, merges, lower_case);
  if (!archive)
    throw InputError(
        "{} names a member of a .nemo archive; give the archive as model.restore_from_path, or "
        "unpack it with tar",
        path);
  const auto member = [&](const std::string& name) {
    return name.empty() ? "" : archive(replaced(name, archived, ""));
  };
  return tokenizer::TokenizerFiles::recognise(path, member(path), member(merges), lower_case);
}

}  // namespace

std::vector<TokenizerConfig> sides_of(const Config& config) {
  const TranslationConfig& data = config.translation;
  if (!config.translates() || (data.shared_tokenizer && data.target_tokenizer.path().empty()))
    return {config.tokenizer()};
  return {data.source_tokenizer, data.target_tokenizer};
}

bool is_trained(const TokenizerConfig& settings, const Config& config) {
  const bool trainable = settings.library == TokenizerLibrary::sentencepiece ||
                         settings.library == TokenizerLibrary::yttm;
  return config.translates() && !config.inherits_tokenizers() && config.translation.reads_text() &&
         trainable && settings.path().empty();
}

std::string file_key(const TokenizerConfig& settings) {
  return settings.section +
         (settings.library == TokenizerLibrary::megatron ? ".vocab_file" : ".model");
}

tokenizer::Tokenizer read_named(const TokenizerConfig& settings, const ArchiveReader& archive) {
  const std::string path = settings.path();
  if (path.empty())
    throw InputError("{} is not set; name the tokenizer's file, or make one with `proa tokenizer`",
                     file_key(settings));
  const std::string_view kind = expected_kind(settings);
  // We train SentencePiece in place of YouTokenToMe, so either library accepts either kind of file.
  const auto is_model = [](std::string_view name) {
    return name == tokenizer::TokenizerFiles::sentencepiece ||
           name == tokenizer::TokenizerFiles::you_token_to_me;
  };
  try {
    tokenizer::TokenizerFiles files =
        read_files(settings, kind == tokenizer::TokenizerFiles::uncased, archive);
    if (files.kind != kind && !(is_model(files.kind) && is_model(kind)))
      throw InputError("{} is a {} file, but the tokenizer's library and type ask for {}", path,
                       files.kind, kind);
    return {std::move(files), path};
  } catch (const InputError& error) {
    throw InputError("{}: {}", file_key(settings), error.what());
  }
}

tokenizer::Tokenizers with_task_tokens(const std::vector<tokenizer::Tokenizer>& sides,
                                       const Config& config) {
  tokenizer::Tokenizers both{sides.front()};
  const TokenizerConfig& settings = config.tokenizer();
  const bool bert = config.model.encoder_only;
  // In fine-tuning, a tokenizer that has an eos already has the special tokens that it needs.
  if (!config.translates() && (config.pretrains() || both.source.special().eos < 0)) {
    const PretrainingConfig& data = config.pretraining;
    both.source.add_pretraining_tokens({.sentinels = bert ? 0 : settings.sentinels,
                                        .sentinels_first = settings.sentinels_first,
                                        .sentinels_reversed = settings.sentinels_reversed,
                                        .modes = data.objective == data::ObjectiveName::ul2,
                                        .needs_mask = bert || data.rebuilds_text()});
    if (bert && (both.source.special().cls < 0 || both.source.special().sep < 0))
      throw InputError(
          "model.tokenizer has no [CLS] and [SEP], which BERT needs; use a WordPiece or "
          "SentencePiece one");
  }
  both.source.add_translation_tokens();
  if (sides.back().files() != sides.front().files())
    both.second.emplace(sides.back()).add_translation_tokens();
  if (config.tags_languages())
    for (const std::string& language : config.translation.target_languages)
      both.source.add_language_tag(language);
  return both;
}

tokenizer::Tokenizers named_tokenizers(const Config& config, const ArchiveReader& archive) {
  std::vector<tokenizer::Tokenizer> sides;
  for (const TokenizerConfig& settings : sides_of(config))
    sides.push_back(read_named(settings, archive));
  return with_task_tokens(sides, config);
}

}  // namespace proa::deck
