#include "train/run_tokenizers.hpp"

#include <algorithm>
#include <set>

#include "base/console.hpp"
#include "base/errors.hpp"
#include "base/words.hpp"
#include "data/deck_tokenizers.hpp"
#include "text/tokenizer_training.hpp"

namespace proa {
namespace {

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

bool is_trained(const TokenizerConfig& settings, const Config& config) {
  const bool trainable = settings.library == TokenizerLibrary::sentencepiece ||
                         settings.library == TokenizerLibrary::yttm;
  return config.translates() && !config.pretrained.named() && config.translation.reads_text() &&
         trainable && settings.path().empty();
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

Tokenizers untrained_tokenizers(const RunDeck& deck) {
  const Config& config = deck.config;
  if (!deck.pretrained) return named_tokenizers(config);
  const PretrainedModel& model = *deck.pretrained;
  const Tokenizers& own = model.tokenizers;
  const std::vector<TokenizerConfig> sides = sides_of(config);
  for (const auto& [settings, kept] :
       {std::pair{sides.front(), own.source},
        {sides.back(), sides.size() > 1 ? own.target() : own.source}})
    if (!settings.path().empty() && read_named(settings).files() != kept.files())
      throw InputError("{} = {} is not the tokenizer of {}; set it to null", file_key(settings),
                       settings.path(), model.path);
  Tokenizers both = with_task_tokens({own.source, own.target()}, config);
  if (both.source.size() > model.rows.encoder)
    throw InputError("this task adds {} to the tokenizer of {}, whose embedding has room for {}",
                     counted(both.source.size() - own.source.size(), "token"), model.path,
                     model.rows.encoder - own.source.size());
  return both;
}

Tokenizers new_tokenizers(const RunDeck& deck, const Communicator& world) {
  const Config& config = deck.config;
  if (deck.pretrained) {
    std::optional<Tokenizers> inherited;
    world.agree([&] { inherited = untrained_tokenizers(deck); });
    return inherited.value();
  }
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

EmbeddingRows embedding_rows(const RunDeck& deck, const Tokenizers& tokenizers) {
  if (deck.pretrained) return deck.pretrained->rows;
  return deck.config.model.embedding_rows(tokenizers.source.size(),
                                          tokenizers.second ? tokenizers.second->size() : 0);
}

EmbeddingRows planned_embedding_rows(const RunDeck& deck) {
  const Config& config = deck.config;
  if (trained_tokenizer_files(config).empty())
    return embedding_rows(deck, untrained_tokenizers(deck));
  std::vector<Index> sizes;
  for (const TokenizerConfig& side : sides_of(config))
    sizes.push_back(is_trained(side, config) ? side.vocabulary : read_named(side).size());
  const auto& languages = config.translation.target_languages;
  if (config.translation.tags_languages())
    sizes.front() += std::ssize(std::set(languages.begin(), languages.end()));
  return config.model.embedding_rows(sizes.front(), sizes.size() > 1 ? sizes.back() : 0);
}

}  // namespace proa
