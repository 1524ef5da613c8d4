#include "train/run_tokenizers.hpp"

#include <algorithm>
#include <set>

#include "base/console.hpp"
#include "base/errors.hpp"
#include "base/words.hpp"
#include "text/tokenizer_training.hpp"

namespace proa {
namespace {

std::string file_key(const TokenizerConfig& settings) {
  return settings.section +
         (settings.library == TokenizerLibrary::megatron ? ".vocab_file" : ".model");
}

/// The source's settings, then the target's unless it shares those.
std::vector<TokenizerConfig> sides_of(const Config& config) {
  const TranslationConfig& data = config.translation;
  if (!config.translates() || (data.shared_tokenizer && data.target_tokenizer.path().empty()))
    return {config.tokenizer()};
  return {data.source_tokenizer, data.target_tokenizer};
}

std::string_view expected_kind(const TokenizerConfig& settings) {
  if (settings.library == TokenizerLibrary::sentencepiece) return TokenizerFiles::sentencepiece;
  if (settings.library == TokenizerLibrary::yttm) return TokenizerFiles::you_token_to_me;
  if (settings.library == TokenizerLibrary::huggingface) return TokenizerFiles::described;
  if (settings.type == "BertWordPieceCase") return TokenizerFiles::cased;
  if (settings.type == "BertWordPieceLowerCase") return TokenizerFiles::uncased;
  if (settings.type == "GPT2BPETokenizer") return TokenizerFiles::byte_pairs;
  throw InputError(
      "{}.type = {} must be BertWordPieceCase, BertWordPieceLowerCase or "
      "GPT2BPETokenizer",
      settings.section, settings.type);
}

Tokenizer read_named(const TokenizerConfig& settings) {
  const std::string path = settings.path();
  if (path.empty())
    throw InputError("{} is not set; name the tokenizer's file, or make one with `proa tokenizer`",
                     file_key(settings));
  if (path.starts_with("nemo:"))
    throw InputError(
        "{} = {} names a member of a .nemo archive; unpack it with tar, and give its path",
        file_key(settings), path);
  const std::string_view kind = expected_kind(settings);
  // One stands in for the other when it is trained here, so a deck may name either.
  const auto is_model = [](std::string_view name) {
    return name == TokenizerFiles::sentencepiece || name == TokenizerFiles::you_token_to_me;
  };
  try {
    TokenizerFiles files = TokenizerFiles::read(
        path, settings.library == TokenizerLibrary::megatron ? settings.merge_file : "",
        kind == TokenizerFiles::uncased);
    if (files.kind != kind && !(is_model(files.kind) && is_model(kind)))
      throw InputError("{} is a {} file, but the tokenizer's library and type ask for {}", path,
                       files.kind, kind);
    return {std::move(files), path};
  } catch (const InputError& error) {
    throw InputError("{}: {}", file_key(settings), error.what());
  }
}

/// A corpus that several pairs of languages share counts once.
DocumentFiles training_text(const TranslationConfig& data, bool sources, bool targets) {
  if (data.reverse) std::swap(sources, targets);
  DocumentFiles files{{}, DocumentFormat::text};
  for (const auto& [wanted, paths] :
       {std::pair{sources, &data.train.sources}, {targets, &data.train.targets}})
    for (const std::string& path : *paths)
      if (wanted && std::ranges::count(files.paths, path) == 0) files.paths.push_back(path);
  return files;
}

Tokenizer train_side(const TokenizerConfig& settings, const DocumentFiles& files,
                     const Communicator& world) {
  TokenizerRecipe recipe{.vocabulary = settings.vocabulary, .coverage = settings.coverage};
  if (settings.sample_size > 0) recipe.sample_size = settings.sample_size;
  note("{} names no model, so a SentencePiece BPE of {} pieces is trained on the training text{}.",
       settings.section, with_commas(settings.vocabulary),
       settings.library == TokenizerLibrary::yttm ? ", in place of YouTokenToMe's" : "");
  std::string model;
  world.on_first_rank([&] {
    try {
      model = train_tokenizer(files, recipe);
    } catch (const InputError& error) {
      throw InputError("{}.vocab_size: {}", settings.section, error.what());
    }
  });
  world.broadcast(model);
  return {{std::string(TokenizerFiles::sentencepiece), model}, "the trained tokenizer"};
}

Tokenizers with_task_tokens(const std::vector<Tokenizer>& sides, const Config& config) {
  Tokenizers both{sides.front()};
  const TokenizerConfig& settings = config.tokenizer();
  if (!config.translates()) {
    both.source.add_pretraining_tokens(
        {settings.sentinels, settings.sentinels_first, settings.sentinels_reversed,
         config.pretraining.objective == ObjectiveName::ul2, config.pretraining.rebuilds_text()});
    return both;
  }
  both.source.add_translation_tokens();
  if (sides.back().files() != sides.front().files())
    both.second.emplace(sides.back()).add_translation_tokens();
  if (config.translation.tags_languages())
    for (const std::string& language : config.translation.target_languages)
      both.source.add_language_tag(language);
  return both;
}

bool is_trained(const TokenizerConfig& settings, const Config& config) {
  const bool trainable = settings.library == TokenizerLibrary::sentencepiece ||
                         settings.library == TokenizerLibrary::yttm;
  return config.translates() && config.translation.reads_text() && trainable &&
         settings.path().empty();
}

}  // namespace

std::map<std::size_t, std::string> trained_tokenizer_files(const Config& config) {
  const std::vector<TokenizerConfig> sides = sides_of(config);
  std::map<std::size_t, std::string> files;
  for (std::size_t side = 0; side < sides.size(); ++side)
    if (is_trained(sides[side], config))
      files[side] = side == 0 ? "tokenizer.model" : "decoder_tokenizer.model";
  return files;
}

Tokenizers named_tokenizers(const Config& config) {
  std::vector<Tokenizer> sides;
  for (const TokenizerConfig& settings : sides_of(config)) sides.push_back(read_named(settings));
  return with_task_tokens(sides, config);
}

Tokenizers new_tokenizers(const Config& config, const Communicator& world) {
  const std::vector<TokenizerConfig> settings = sides_of(config);
  std::vector<Tokenizer> sides;
  for (const TokenizerConfig& side : settings) {
    const bool sources = sides.empty(), targets = sides.size() + 1 == settings.size();
    if (is_trained(side, config))
      sides.push_back(train_side(side, training_text(config.translation, sources, targets), world));
    else
      world.agree([&] { sides.push_back(read_named(side)); });
  }
  Tokenizers both = with_task_tokens(sides, config);
  if (both.second && config.model.share_embeddings)
    note(
        "Note: the two tokenizers share one embedding, in which a row stands for two unrelated "
        "tokens. Set model.share_token_embeddings to false to avoid it.");
  return both;
}

Tokenizers stored_tokenizers(const Checkpoint& checkpoint) {
  const std::vector<StoredTokenizer>& stored = checkpoint.record().tokenizers;
  Tokenizers both{{stored.front().files, checkpoint.path() + "/tokenizer", stored.front().ids}};
  if (stored.size() > 1)
    both.second.emplace(stored.back().files, checkpoint.path() + "/decoder_tokenizer",
                        stored.back().ids);
  return both;
}

std::vector<StoredTokenizer> as_stored(const Tokenizers& tokenizers) {
  std::vector<StoredTokenizer> stored{{tokenizers.source.files(), tokenizers.source.special()}};
  if (tokenizers.second)
    stored.push_back({tokenizers.second->files(), tokenizers.second->special()});
  return stored;
}

void require_same_tokenizers(const Checkpoint& checkpoint, const Config& config) {
  const std::vector<StoredTokenizer>& stored = checkpoint.record().tokenizers;
  const std::vector<TokenizerConfig> sides = sides_of(config);
  for (const auto& [settings, files] :
       {std::pair{sides.front(), stored.front().files}, {sides.back(), stored.back().files}})
    if (!settings.path().empty() && read_named(settings).files() != files)
      throw InputError(
          "{} = {} is not the tokenizer that {} was trained with; set it back, or start "
          "a new run with another exp_manager.explicit_log_dir",
          file_key(settings), settings.path(), checkpoint.path());
  if (config.translates() && config.translation.tags_languages() &&
      stored.front().ids.languages.empty())
    throw InputError("model.tgt_language lists several, but {} has no tags for them; set it back",
                     checkpoint.path());
}

EmbeddingRows embedding_rows(const ModelConfig& model, const Tokenizers& tokenizers) {
  return model.embedding_rows(tokenizers.source.size(),
                              tokenizers.second ? tokenizers.second->size() : 0);
}

EmbeddingRows planned_embedding_rows(const Config& config) {
  if (trained_tokenizer_files(config).empty())
    return embedding_rows(config.model, named_tokenizers(config));
  std::vector<Index> sizes;
  for (const TokenizerConfig& side : sides_of(config))
    sizes.push_back(is_trained(side, config) ? side.vocabulary : read_named(side).size());
  const auto& languages = config.translation.target_languages;
  if (config.translation.tags_languages())
    sizes.front() += std::ssize(std::set(languages.begin(), languages.end()));
  return config.model.embedding_rows(sizes.front(), sizes.size() > 1 ? sizes.back() : 0);
}

}  // namespace proa
