#include "train/training_run.hpp"

#include "base/errors.hpp"
#include "base/files.hpp"
#include "base/progress.hpp"
#include "base/words.hpp"
#include "data/batch_queue.hpp"
#include "train/executor.hpp"
#include "train/learner.hpp"
#include "train/learning_rate.hpp"
#include "train/profile_report.hpp"
#include "train/run_inputs.hpp"
#include "train/stop_requests.hpp"
#include "train/summary.hpp"
#include "train/validation.hpp"

namespace proa {
namespace {

constexpr int most_skips_in_a_row = 10;

class TrainingRun {
 public:
  TrainingRun(RunInputs inputs, const Machine& machine)
      : in_(std::move(inputs)),
        config_(in_.deck.config),
        rate_(config_.optimizer, in_.total_steps),
        learner_(config_, in_.embedding_rows, machine.grid(config_.layout)),
        world_(learner_.grid().world) {
    in_.checkpoint ? resume() : start();
    const Index batch = config_.trainer.global_batch;
    batches_.emplace(in_.task.training, batch, replica_share(learner_.grid(), batch));
    record_.deck = resolved_deck(config_, LayoutKeys::left_out);
    world_.on_first_rank([&] { open_directory(); });
    summarise(machine);
  }

  int run(const StopRequests& requests, bool profiled) {
    std::optional<Profile> profile;
    if (profiled) profile.emplace(learner_.grid().device);
    const Index first_step = record_.step;
    Progress progress("step", record_.step, in_.total_steps);
    const Index stop_at = config_.trainer.stop_at_step;
    StopReason reason = StopReason::none;
    try {
      while (record_.step < in_.total_steps && (record_.step != stop_at || stop_at == 0)) {
        reason = requests.poll(world_, in_.directory.file("STOP"));
        if (reason != StopReason::none) break;
        if (const auto loss = take_step())
          progress.update(record_.step, fmt::format("loss {:.3f}  {:.0f} tok/s", *loss, speed_));
      }
    } catch (const InputError&) {
      save();  // every rank is here, since bad records are only ever met under `agree`
      throw;
    }
    save();
    if (profile && record_.step > first_step)
      note("{}", profile_table(summarise_profile(*profile, record_.step - first_step, world_)));
    return report_end(reason);
  }

 private:
  void start() {
    learner_.stage().parameters().initialize(learner_.grid().device, config_.model.seed);
    record_ = {.embedding_rows = in_.embedding_rows,
               .tokenizer = in_.tokenizer.files(),
               .special_tokens = in_.tokenizer.special()};
  }

  void resume() {
    in_.checkpoint->load(learner_.grid(), learner_.tensors());
    learner_.stage().parameters().refresh(learner_.grid().device);
    record_ = in_.checkpoint->record();
    saved_step_ = record_.step;
    learner_.loss_scale().restore(record_.state.loss_scale);
    note("Continuing from {}", in_.checkpoint->path());
    for (const std::string& name : in_.task.training.restore(record_.state.stream))
      note("Note: {} is new to this run or has changed, so it is read from its start.", name);
    in_.checkpoint.reset();
  }

  void open_directory() const {
    const RunDirectory& directory = in_.directory;
    directory.create();
    console::copy_notes_to(directory.file("log.txt"));
    directory.write_deck(resolved_deck(config_, LayoutKeys::kept));
    if (config_.tokenizer().path().empty())
      write_file(directory.file("tokenizer.model"), in_.tokenizer.files().model);
    // Steps logged after the checkpoint are about to be taken again.
    write_file(directory.file("metrics.jsonl"), record_.history.json_lines());
    record_.history.write_hdf5(directory.file("metrics.h5"));
  }

  void summarise(const Machine& machine) {
    const Stage& stage = learner_.stage();
    note_deck_remarks(in_.deck);
    note("Training {} in {}", config_.run.name, in_.directory.path());
    for (const std::string& row : describe_model(stage.model())) note("{}", row);
    for (const std::string& row : describe_layout(config_, world_.size())) note("{}", row);
    for (std::size_t i = 0; config_.layout.pipeline > 1 && i < stage.all_stages().size(); ++i)
      note("{}", summary_row(fmt::format("stage {}", i),
                             describe_stage(stage.model(), stage.all_stages()[i])));
    note("{}", summary_row("compute", machine.description()));
    for (const std::string& row : in_.task.description)
      note("{}", summary_row(&row == in_.task.description.data() ? "data" : "", row));
    Index held_out = 0;
    for (const HeldOut& part : in_.task.validation) held_out += part.size;
    note("{}", summary_row("validation", held_out > 0 ? counted(held_out, "sample")
                                                      : "none, so new checkpoints are not ranked"));
    note("{}",
         summary_row("steps", fmt::format("{} to {}, with a checkpoint every {}", record_.step + 1,
                                          in_.total_steps, in_.validation_interval)));
  }

  std::vector<Sample> next_samples() {
    const Timed timed("waiting for data", {Activity::waiting});
    // No rank moves on unless all can, so a bad record leaves the stream where the last step left
    // it.
    world_.agree([&] { batches_->peek(); });
    return batches_->take();
  }

  /// Returns the loss, or nothing if the batch had to be skipped.
  std::optional<double> take_step() {
    const Stopwatch clock;
    const double rate = rate_.after(record_.step), scale = learner_.loss_scale().value();
    const StepResult result = learner_.step(next_samples(), record_.step + 1, rate);
    record_.state.tokens += static_cast<Index>(result.tokens);
    record_.state.seconds += clock.seconds();
    unlogged_tokens_ += result.tokens;
    unlogged_seconds_ += clock.seconds();
    speed_ = unlogged_tokens_ / unlogged_seconds_;
    if (!result.overflow.empty()) {
      skip(result, scale);
      return std::nullopt;
    }
    skips_ = 0;
    const bool last = ++record_.step == in_.total_steps;
    if (last || record_.step % config_.trainer.log_interval == 0) log_step(result, rate, scale);
    if (last || record_.step % in_.validation_interval == 0) {
      log_validation();
      save();
    }
    return result.loss;
  }

  void skip(const StepResult& result, double scale) {
    const Index end = batches_->stream().state().place;
    note("Step {}: {} is not finite{}, so samples {} to {} are skipped.", record_.step + 1,
         result.overflow,
         learner_.loss_scale().active() ? fmt::format(" at loss scale {}", scale) : "",
         end - config_.trainer.global_batch, end - 1);
    if (learner_.loss_scale().can_shrink() || ++skips_ < most_skips_in_a_row) return;
    // These weights are past help, and saving them could displace the last good checkpoint.
    throw Failure(
        "{} batches in a row were not finite, and nothing after step {} is saved; lower "
        "model.optim.lr{}",
        skips_, saved_step_,
        learner_.loss_scale().active() ? ", or use trainer.precision=bf16" : "");
  }

  void log(const MetricEntry& entry) {
    record_.history.add(entry);
    world_.on_first_rank(
        [&] { append_to_file(in_.directory.file("metrics.jsonl"), entry.json()); });
  }

  void log_step(const StepResult& result, double rate, double scale) {
    MetricEntry entry{record_.step,
                      {{"loss", result.loss},
                       {"lr", rate},
                       {"grad_norm", result.gradient_norm},
                       {"tokens_per_s", speed_},
                       {"consumed_samples", static_cast<double>(batches_->stream().state().place)},
                       {"consumed_tokens", static_cast<double>(record_.state.tokens)},
                       {"elapsed_s", record_.state.seconds}}};
    if (learner_.loss_scale().active()) entry.values.emplace_back("loss_scale", scale);
    log(entry);
    unlogged_tokens_ = unlogged_seconds_ = 0;
  }

  void log_validation() {
    const Timed timed("validation", {});
    MetricEntry entry = validate(learner_.stage(), config_, in_.tokenizer, in_.task, record_.step);
    add_corpus_progress(in_.task, batches_->stream(), entry);
    if (!entry.values.empty()) log(entry);
    std::string scores;
    for (const auto& [name, value] : entry.values)
      if (name.starts_with("val_")) scores += fmt::format("  {} {:.3f}", name, value);
    if (!scores.empty()) note("step {}{}", record_.step, scores);
  }

  void save() {
    if (record_.step == saved_step_) return;
    const Timed timed("checkpoints", {Activity::waiting});
    record_.state.stream = batches_->stream().state();
    record_.state.loss_scale = learner_.loss_scale().state();
    const bool wanted = config_.run.write_checkpoints;
    if (wanted)
      save_checkpoint(in_.directory.checkpoint(record_.step), learner_.grid(), record_,
                      learner_.tensors());
    saved_step_ = record_.step;
    world_.on_first_rank([&] {
      if (wanted) in_.directory.tidy_checkpoints(config_.run, record_.history);
      record_.history.write_hdf5(in_.directory.file("metrics.h5"));
    });
  }

  int report_end(StopReason reason) const {
    const std::string saved = config_.run.write_checkpoints && record_.step > 0
                                  ? " Saved " + in_.directory.checkpoint(record_.step)
                                  : "";
    if (record_.step == in_.total_steps) {
      note("Finished {} in {}.{}", counted(record_.step, "step"),
           readable_seconds(record_.state.seconds), saved);
      return exit_status::done;
    }
    constexpr std::array causes{"trainer.stop_at_step", "trainer.max_time", "a signal",
                                "the STOP file"};
    note("Stopped by {} after step {} of {}.{}", causes.at(static_cast<std::size_t>(reason)),
         record_.step, in_.total_steps, saved);
    const bool asked = reason == StopReason::none || reason == StopReason::stop_file;
    if (asked) return exit_status::done;
    if (config_.run.write_checkpoints && config_.run.resume) return exit_status::run_again;
    throw Failure(
        "the run is unfinished, and the same command would not continue it, since "
        "exp_manager.{} is false",
        config_.run.write_checkpoints ? "resume_if_exists" : "create_checkpoint_callback");
  }

  RunInputs in_;
  const Config& config_;
  LearningRate rate_;
  Learner learner_;
  const Communicator& world_;
  std::optional<BatchQueue> batches_;
  RunRecord record_;
  Index saved_step_ = 0;
  int skips_ = 0;
  double unlogged_tokens_ = 0, unlogged_seconds_ = 0, speed_ = 0;
};

}  // namespace

int train(Deck deck, const Communicator& world, bool profiled) {
  const StopRequests requests(deck.config.trainer.time_limit());
  const Machine machine(world, deck.config.compute);
  RunInputs inputs = gather_inputs(std::move(deck), world);
  const Index done = inputs.checkpoint ? inputs.checkpoint->record().step : 0;
  if (done >= inputs.total_steps) {
    note("The run in {} has finished its {}; raise trainer.max_steps to go on.",
         inputs.directory.path(), counted(done, "step"));
    return exit_status::done;
  }
  // Otherwise the same command, or the run's own deck.yaml, could never continue it.
  Index& stop_at = inputs.deck.config.trainer.stop_at_step;
  if (stop_at > 0 && stop_at <= done) {
    note("Note: trainer.stop_at_step = {} is behind this run, which goes on.", stop_at);
    stop_at = 0;
  }
  return TrainingRun(std::move(inputs), machine).run(requests, profiled);
}

}  // namespace proa
