#include "train/run_inputs.hpp"

#include <algorithm>
#include <cmath>

#include "base/console.hpp"
#include "base/errors.hpp"
#include "base/words.hpp"
#include "text/tokenizer_training.hpp"

namespace proa {
namespace {

const char* tokenizer_key(const Config& config) {
  if (config.translates()) return "model.encoder_tokenizer.model";
  return config.tokenizer().library == TokenizerLibrary::megatron ? "model.tokenizer.vocab_file"
                                                                  : "model.tokenizer.model";
}

std::string_view expected_kind(const TokenizerConfig& settings) {
  if (settings.library == TokenizerLibrary::sentencepiece) return TokenizerFiles::sentencepiece;
  if (settings.library == TokenizerLibrary::huggingface) return TokenizerFiles::described;
  if (settings.type == "BertWordPieceCase") return TokenizerFiles::cased;
  if (settings.type == "BertWordPieceLowerCase") return TokenizerFiles::uncased;
  if (settings.type == "GPT2BPETokenizer") return TokenizerFiles::byte_pairs;
  throw InputError(
      "model.tokenizer.type = {} must be BertWordPieceCase, BertWordPieceLowerCase or "
      "GPT2BPETokenizer",
      settings.type);
}

Tokenizer with_task_tokens(Tokenizer tokenizer, const Config& config) {
  const TokenizerConfig& settings = config.tokenizer();
  if (config.translates())
    tokenizer.add_translation_tokens();
  else
    tokenizer.add_pretraining_tokens(
        {settings.sentinels, settings.sentinels_first, settings.sentinels_reversed,
         config.pretraining.objective == ObjectiveName::ul2, config.pretraining.rebuilds_text()});
  return tokenizer;
}

void require_continuation(const Checkpoint& checkpoint, Deck& deck) {
  if (!checkpoint.has_optimizer_state())
    throw InputError(
        "{} is a snapshot of the weights alone; a run continues only from a file in checkpoints/",
        checkpoint.path());
  Config& config = deck.config;
  const Config stored = stored_deck(checkpoint, {}, 0).config;
  // A batch that came from the number of ranks stays what it was when the run began.
  if (deck.global_batch_derived) config.trainer.global_batch = stored.trainer.global_batch;
  require_same_run(stored, config, checkpoint.path());
  if (!config.tokenizer().path().empty() &&
      named_tokenizer(config).files() != checkpoint.record().tokenizer)
    throw InputError(
        "{} = {} is not the tokenizer that {} was trained with; set it back, or start "
        "a new run with another exp_manager.explicit_log_dir",
        tokenizer_key(config), config.tokenizer().path(), checkpoint.path());
}

Tokenizer trained_tokenizer(const Config& config, const Communicator& world) {
  const TokenizerConfig& settings = config.tokenizer();
  DocumentFiles files{config.translation.train.sources, DocumentFormat::text};
  std::ranges::copy(config.translation.train.targets, std::back_inserter(files.paths));
  TokenizerRecipe recipe{.vocabulary = settings.vocabulary, .coverage = settings.coverage};
  if (settings.sample_size > 0) recipe.sample_size = settings.sample_size;
  note("The deck names no tokenizer, so {} BPE pieces are trained on the training text.",
       with_commas(settings.vocabulary));
  std::string model;
  world.on_first_rank([&] {
    try {
      model = train_tokenizer(files, recipe);
    } catch (const InputError& error) {
      throw InputError("model.encoder_tokenizer.vocab_size: {}", error.what());
    }
  });
  world.broadcast(model);
  return with_task_tokens(
      Tokenizer({std::string(TokenizerFiles::sentencepiece), model}, "the trained tokenizer"),
      config);
}

void count_steps(RunInputs& inputs) {
  const Config& config = inputs.deck.config;
  const TrainerConfig& trainer = config.trainer;
  const Index epoch = inputs.task.epoch_size;
  inputs.total_steps = total_steps(config, inputs.task);
  const Amount interval = trainer.validation_interval;
  const double unit =
      interval.fraction ? static_cast<double>(divide_up(epoch, trainer.global_batch)) : 1;
  inputs.validation_interval = std::max<Index>(std::llround(interval.value * unit), 1);
}

}  // namespace

void require_trainable(const Config& config) {
  if (!config.translates() && config.pretraining.blends.train.empty())
    throw InputError(
        "the deck names no data: set model.data.data_prefix=[PREFIX] to pre-train, or "
        "model.train_ds.src_file_name and tgt_file_name to translate");
  const TrainerConfig& trainer = config.trainer;
  if (trainer.max_steps <= 0 && !(config.translates() && trainer.max_epochs > 0))
    throw InputError("the deck does not say how long to train; set trainer.max_steps");
  if (!config.translates() && trainer.validation_interval.fraction)
    throw InputError(
        "trainer.val_check_interval = {} is a fraction of an epoch, and a blend has no "
        "epochs; give a number of steps",
        trainer.validation_interval.value);
  if (config.run.monitor != "val_loss" &&
      !(config.translates() && config.run.monitor == "val_bleu"))
    throw InputError(
        "exp_manager.checkpoint_callback_params.monitor = {} is not logged; use "
        "val_loss{}",
        config.run.monitor, config.translates() ? " or val_bleu" : "");
  if (config.run.higher_is_better != (config.run.monitor == "val_bleu"))
    throw InputError(
        "exp_manager.checkpoint_callback_params.mode would keep the checkpoints with "
        "the worst {}; set it to {}",
        config.run.monitor, config.run.higher_is_better ? "min" : "max");
  require_positions_for_training(config);
}

Tokenizer stored_tokenizer(const Checkpoint& checkpoint) {
  const RunRecord& record = checkpoint.record();
  return {record.tokenizer, checkpoint.path() + "/tokenizer", record.special_tokens};
}

Tokenizer named_tokenizer(const Config& config) {
  const TokenizerConfig& settings = config.tokenizer();
  const std::string path = settings.path();
  if (path.empty())
    throw InputError("{} is not set; name the tokenizer's file, or make one with `proa tokenizer`",
                     tokenizer_key(config));
  if (path.starts_with("nemo:"))
    throw InputError(
        "{} = {} names a member of a .nemo archive; unpack it with tar, and give its path",
        tokenizer_key(config), path);
  const std::string_view kind = expected_kind(settings);
  try {
    TokenizerFiles files = TokenizerFiles::read(
        path, settings.library == TokenizerLibrary::megatron ? settings.merge_file : "",
        kind == TokenizerFiles::uncased);
    if (files.kind != kind)
      throw InputError("{} is a {} file, but the tokenizer's library and type ask for {}", path,
                       files.kind, kind);
    return with_task_tokens(Tokenizer(std::move(files), path), config);
  } catch (const InputError& error) {
    throw InputError("{}: {}", tokenizer_key(config), error.what());
  }
}

Index total_steps(const Config& config, const Task& task) {
  const TrainerConfig& trainer = config.trainer;
  if (!config.translates() || trainer.max_epochs <= 0) return trainer.max_steps;
  const Index steps = divide_up(trainer.max_epochs * task.epoch_size, trainer.global_batch);
  return trainer.max_steps > 0 ? std::min(trainer.max_steps, steps) : steps;
}

RunInputs gather_inputs(Deck deck, const RunDirectory& directory, const ResumePoint& start,
                        const Communicator& world) {
  const Config& config = deck.config;
  std::unique_ptr<Checkpoint> checkpoint;
  std::optional<Tokenizer> tokenizer;
  TranslationText text;
  world.agree([&] {
    if (!start.path.empty()) {
      checkpoint = std::make_unique<Checkpoint>(start.path);
      require_continuation(*checkpoint, deck);
      tokenizer = stored_tokenizer(*checkpoint);
    } else if (!config.translates() || !config.tokenizer().path().empty()) {
      tokenizer = named_tokenizer(config);
    }
    if (config.translates()) text = read_translation_text(config);
  });
  if (!tokenizer) tokenizer = trained_tokenizer(config, world);

  std::optional<Task> task;
  world.agree([&] {
    task = config.translates() ? translation_task(config, std::move(text), *tokenizer)
                               : pretraining_task(config, *tokenizer);
    // Reading the validation set once, between all ranks, finds a bad record in it before step 1.
    for (HeldOut part : task->validation)
      part.stream.take(part.size, even_share(part.size, world.size(), world.rank()));
  });
  const Index rows = checkpoint ? checkpoint->record().embedding_rows
                                : config.model.embedding_rows(tokenizer->size());
  RunInputs inputs{std::move(deck),       directory,        start, std::move(checkpoint),
                   *std::move(tokenizer), *std::move(task), rows};
  count_steps(inputs);
  return inputs;
}

}  // namespace proa
