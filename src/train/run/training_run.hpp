#pragma once

#include <optional>

#include "data/batch_queue.hpp"
#include "train/diagnostics/peak_rate.hpp"
#include "train/diagnostics/profile_report.hpp"
#include "train/optim/learning_rate.hpp"
#include "train/run/run_files.hpp"
#include "train/run/run_saver.hpp"
#include "train/run/step_meter.hpp"
#include "train/run/stop_requests.hpp"
#include "train/run/watchdog.hpp"

namespace proa::train {

/// The loop: steps, logs, validations and saves, until the run ends or is asked to stop.
class TrainingRun {
 public:
  /// Collective. If the checkpoint is damaged, this throws `DamagedFile` without changing any file.
  /// It calls `claim_directory` after the inputs have been accepted and before the first write.
  TrainingRun(RunInputs inputs, const parallel::ComputeContext& context,
              const parallel::Communicator& world, const std::function<void()>& claim_directory);

  /// Returns the exit status.
  int run(const StopRequests& requests, const Diagnostics& asked);

 private:
  void start();
  void resume();
  void summarise(const parallel::ComputeContext& context);
  StopReason advance(const StopRequests& requests);
  std::vector<Sample> next_samples(StepTimes& times);
  /// Returns the loss, or nothing if the batch had to be skipped.
  std::optional<double> take_step();
  void skip(const StepResult& result, double scale, Index first_sample);
  [[noreturn]] void fail_as_diverged(std::string_view cause);
  void log(const checkpoint::MetricEntry& entry);
  void log_step(const StepResult& result, double learning_rate, double scale);
  /// Validates and logs the result. If it is interrupted, it returns the reason, and the next
  /// launch repeats the validation.
  StopReason log_validation(const StopRequests& requests);
  bool save_is_due() const;
  const checkpoint::RunRecord& current_record();
  /// Tries the weights on `trial_samples_` before they are used or saved. If they have diverged
  /// this throws, or in fp16 returns false.
  bool try_weights();
  void save(RunSaver::Afterwards afterwards);
  /// Saves what is unsaved, and waits until everything is on disk.
  void save_and_wait();
  int report_end(StopReason reason) const;
  bool finished() const { return in_.is_finished(record_); }

  RunInputs in_;
  const deck::Config& config_;
  const parallel::Communicator& world_;
  Watchdog watchdog_;
  LearningRate schedule_;
  Learner learner_;
  PeakRate peak_;
  StepMeter meter_;
  std::optional<data::BatchQueue> batches_;
  checkpoint::RunRecord record_;
  std::optional<RunFiles> files_;
  RunSaver saver_;
  /// A few samples of the last step. They are absent once the weights have passed their trial.
  std::optional<std::vector<Sample>> trial_samples_;
  Index saved_step_ = 0;
  bool unsaved_ = false;
  Stopwatch since_save_;
  int skips_ = 0;
};

}  // namespace proa::train
