#include "train/run/run_saver.hpp"

#include "base/host_memory.hpp"
#include "base/words.hpp"
#include "kernels/runtime/phase.hpp"
#include "kernels/runtime/profile.hpp"
#include "train/run/run_files.hpp"

namespace proa::train {
namespace {

/// A scope guard for the time during which saving holds up training.
class SavingPause {
 public:
  SavingPause(const char* phase, double& total_seconds) : phase_(phase), total_(total_seconds) {}
  SavingPause(const SavingPause&) = delete;
  SavingPause& operator=(const SavingPause&) = delete;
  ~SavingPause() { total_ += clock_.seconds(); }

 private:
  Phase phase_;
  Timed timed_{"checkpoints", {Activity::waiting}};
  Stopwatch clock_;
  double& total_;
};

}  // namespace

RunSaver::RunSaver(const RunInputs& inputs, Learner& learner)
    : config_(inputs.deck.config),
      directory_(inputs.directory),
      learner_(learner),
      world_(learner.grid().world),
      ranks_on_node_(world_.node().size()) {}

void RunSaver::reserve_memory(const checkpoint::RunRecord& record) {
  const checkpoint::RunConfig& run = config_.run;
  const bool saves = run.write_checkpoints || run.snapshot_interval > 0;
  if (std::exchange(has_tried_to_reserve_, true) || !saves || !run.saves_in_background) return;
  // The rest is left for activations that grow, and for the file's pages on their way to disk.
  constexpr double usable_share = 0.75;
  const Index needed = checkpoint::StripeExchange::bytes_of_a_rank(
      checkpoint::stored_bytes(record, learner_.tensors()), world_.size());
  double room =
      usable_share * std::min(available_host_memory() / ranks_on_node_, available_address_space());
  if (const double limit = config_.layout.memory_limit * 0x1p30; limit > 0 && !Runtime::uses_gpu())
    room = std::min(room, limit - static_cast<double>(learner_.grid().device.memory().held_bytes));
  if (world_.max(static_cast<double>(needed) > room ? 1 : 0) > 0) {
    short_memory_note_ = fmt::format(
        "Note: host memory is too short for a copy of the checkpoint, which takes {} a rank. So it "
        "is saved in the foreground, and training waits for the disk.",
        readable_bytes(needed));
    return;
  }
  copy_.at_least(divide_up(needed, bytes_of(DType::f32)));
  touching_ = std::async(std::launch::async, [this] { copy_.touch(); });
}

bool RunSaver::start(const std::string& path, const checkpoint::RunRecord& record,
                     const std::vector<parallel::ShardedTensor>& tensors, Afterwards afterwards,
                     std::function<void()> after_publishing) {
  const bool goes_on = afterwards == Afterwards::training_goes_on;
  if (goes_on && !short_memory_note_.empty()) note("{}", std::exchange(short_memory_note_, {}));
  const bool in_background = goes_on && copy_.size() > 0;
  if (in_background && touching_.valid()) touching_.get();
  auto save = std::make_unique<checkpoint::CheckpointSave>(path, learner_.grid(), record, tensors,
                                                           in_background ? &copy_ : nullptr);
  if (in_background) {
    pending_.emplace(std::move(save), world_, std::move(after_publishing));
  } else {
    world_.on_first_rank([&] {
      save->publish();
      after_publishing();
    });
    report_complete();
  }
  return in_background;
}

void RunSaver::save_snapshot(const checkpoint::RunRecord& record) {
  const SavingPause pause("saving a snapshot", seconds_paused_);
  wait_for_pending();
  world_.on_first_rank([&] { directory_.create("snapshots"); });
  start(directory_.snapshot(record.step), record, learner_.model_tensors(),
        Afterwards::training_goes_on, [] {});
}

void RunSaver::save(const checkpoint::RunRecord& record, OlderCheckpoints older,
                    Afterwards afterwards) {
  const SavingPause pause("saving a checkpoint", seconds_paused_);
  wait_for_pending();
  if (!config_.run.write_checkpoints) {
    world_.on_first_rank([&] {
      if (const std::string warning = update_directory(record, older); !warning.empty())
        note("{}", warning);
    });
    return;
  }
  Report& report = report_.emplace(Report{.step = record.step});
  // The run's own record changes with the next step, so rank 0's thread gets a copy.
  const auto after_publishing = [this, &report, older,
                                 copy = world_.rank() == 0 ? record : checkpoint::RunRecord()] {
    report.seconds_writing = report.clock.seconds();
    report.warning = update_directory(copy, older);
  };
  if (start(directory_.checkpoint(record.step), record, learner_.tensors(), afterwards,
            after_publishing))
    report.seconds_copying = report.clock.seconds();
}

std::string RunSaver::update_directory(const checkpoint::RunRecord& record,
                                       OlderCheckpoints older) const {
  directory_.point_links(config_.run, record);
  if (older == OlderCheckpoints::replaced) directory_.remove_surplus(config_.run, record);
  try {
    record.history.write_hdf5(directory_.file("metrics.h5"));
  } catch (const std::runtime_error& error) {
    return lost_log_warning(error);
  }
  return "";
}

void RunSaver::poll() {
  if (!pending_) return;
  const SavingPause pause("saving a checkpoint", seconds_paused_);
  if (pending_->poll()) report_complete();
}

void RunSaver::finish() {
  if (!pending_) return;
  const SavingPause pause("saving a checkpoint", seconds_paused_);
  wait_for_pending();
}

void RunSaver::wait_for_pending() {
  if (!pending_) return;
  pending_->finish();
  report_complete();
}

void RunSaver::report_complete() {
  pending_.reset();
  const std::optional<Report> report = std::exchange(report_, {});
  if (!report) return;  // it was a snapshot
  const std::string pause =
      report->seconds_copying
          ? fmt::format(", of which training paused for {:.2f} s", *report->seconds_copying)
          : "";
  note("step {}  checkpoint written in {:.2f} s{}", report->step, report->seconds_writing, pause);
  if (!report->warning.empty()) note("{}", report->warning);
}

}  // namespace proa::train
