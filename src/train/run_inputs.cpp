#include "train/run_inputs.hpp"

#include <algorithm>
#include <cmath>

#include "base/errors.hpp"
#include "base/words.hpp"
#include "train/answers.hpp"
#include "train/validation.hpp"

namespace proa {
namespace {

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
  require_same_tokenizers(checkpoint, config);
}

void require_logged(const Config& config, const Monitor& monitor, const char* section) {
  std::vector<std::string> logged{"val_loss"};
  if (config.translates()) logged.emplace_back("val_bleu");
  if (config.fine_tunes())
    for (const std::string& name :
         score_names(config.fine_tuning.validation, !config.model.encoder_only))
      logged.push_back("val_" + name);
  if (std::ranges::count(logged, monitor.series) == 0)
    throw InputError("exp_manager.{}.monitor = {} is not logged; use {}", section, monitor.series,
                     join(logged, " or "));
  if (monitor.higher_is_better == (monitor.series == "val_loss"))
    throw InputError("exp_manager.{}.mode would prefer the worst {}; set it to {}", section,
                     monitor.series, monitor.higher_is_better ? "min" : "max");
}

void count_steps(RunInputs& inputs) {
  const Config& config = inputs.deck.config;
  const TrainerConfig& trainer = config.trainer;
  const Index epoch = inputs.task.epoch_size;
  inputs.total_steps = total_steps(config, inputs.task);
  const Amount interval = trainer.validation_interval;
  const double unit =
      interval.fraction ? static_cast<double>(divide_up(epoch, config.draws_per_step())) : 1;
  inputs.validation_interval = std::max<Index>(std::llround(interval.value * unit), 1);
}

/// Of the stream's first samples, so that every launch of a run makes the same cut.
std::vector<Index> mean_lengths(SampleStream stream) {
  constexpr Index enough = 256;
  Index count = 0, sources = 0, targets = 0;
  try {
    while (count < enough) {
      for (const Sample& sample : stream.take(1)) {
        ++count;
        sources += std::ssize(sample.source);
        targets += std::ssize(sample.labels);
      }
    }
  } catch (const InputError&) {
    if (count == 0) throw;  // otherwise the run reports it, if it gets that far
  }
  return {divide_up(sources, count), std::max<Index>(divide_up(targets, count), 1)};
}

}  // namespace

bool RunInputs::is_finished(const RunRecord& record) const {
  if (record.state.validation_due) return record.step > total_steps;
  return record.step >= total_steps ||
         has_stopped_improving(deck.config.run.early_stopping, record.history);
}

void require_trainable(const Config& config) {
  if (config.pretrains() && config.pretraining.blends.train.empty())
    throw InputError(
        "the deck names no data: set model.data.data_prefix=[PREFIX] to pre-train, "
        "model.train_ds.src_file_name and tgt_file_name to translate, or model.data.train_ds to "
        "fine-tune");
  if (const EncoderHeads& heads = config.model.heads;
      config.pretrains() && config.model.encoder_only && (!heads.masked_words || heads.labels > 0))
    throw InputError("BERT's pre-training needs model.masked_word_head, and no model.num_labels");
  for (const ExampleFiles* files : {&config.fine_tuning.validation, &config.fine_tuning.test})
    if (config.fine_tunes() && files->writes_predictions && files->prediction_prefix.empty())
      throw InputError("{}.write_predictions_to_file needs output_file_path_prefix",
                       files->text.section);
  const TrainerConfig& trainer = config.trainer;
  if (trainer.max_steps <= 0 && (config.pretrains() || trainer.max_epochs <= 0))
    throw InputError("the deck does not say how long to train; set trainer.max_steps");
  if (config.pretrains() && trainer.validation_interval.fraction)
    throw InputError(
        "trainer.val_check_interval = {} is a fraction of an epoch, and a blend has no "
        "epochs; give a number of steps",
        trainer.validation_interval.value);
  require_logged(config, config.run.monitor, "checkpoint_callback_params");
  if (config.run.early_stopping.on)
    require_logged(config, config.run.early_stopping.monitor, "early_stopping_callback_params");
  require_positions_for_training(config);
}

Index total_steps(const Config& config, const Task& task) {
  const TrainerConfig& trainer = config.trainer;
  if (config.pretrains() || trainer.max_epochs <= 0) return trainer.max_steps;
  const Index steps = divide_up(trainer.max_epochs * task.epoch_size, config.draws_per_step());
  return trainer.max_steps > 0 ? std::min(trainer.max_steps, steps) : steps;
}

RunInputs gather_inputs(RunDeck deck, const RunDirectory& directory, const ResumePoint& start,
                        const Communicator& world) {
  const Config& config = deck.config;
  std::unique_ptr<Checkpoint> checkpoint;
  TranslationText text;
  world.agree([&] {
    if (!start.path.empty()) {
      checkpoint = std::make_unique<Checkpoint>(start.path);
      require_continuation(*checkpoint, deck);
    }
    if (!checkpoint && config.pretrained.named() && !deck.pretrained)
      throw InputError("the checkpoints in {} have vanished; launch again", directory.path());
    text = open_translation_text(config);
  });
  Tokenizers tokenizers = checkpoint ? stored_tokenizers(*checkpoint) : new_tokenizers(deck, world);

  std::optional<Task> task;
  world.agree([&] {
    task = open_task(config, text, tokenizers);
    if (config.run.early_stopping.on && task->validation.empty())
      throw InputError(
          "exp_manager.create_early_stopping_callback needs validation data, and this run has "
          "none");
    if (config.layout.pipeline > 1 && config.layout.mean_lengths.empty())
      deck.config.layout.mean_lengths = mean_lengths(task->training);
    // Reading the validation set once, between all ranks, finds a bad record in it before step 1.
    for (const HeldOut& part : task->validation)
      SampleStream(part.stream).take(part.size, world.position());
  });
  const EmbeddingRows rows =
      checkpoint ? checkpoint->record().embedding_rows : embedding_rows(deck, tokenizers);
  RunInputs inputs{std::move(deck),       directory,        start, std::move(checkpoint),
                   std::move(tokenizers), *std::move(task), rows};
  count_steps(inputs);
  return inputs;
}

}  // namespace proa
