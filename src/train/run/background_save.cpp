#include "train/run/background_save.hpp"

#include "kernels/runtime/phase.hpp"

namespace proa::train {

BackgroundSave::BackgroundSave(std::unique_ptr<checkpoint::CheckpointSave> save,
                               const parallel::Communicator& world,
                               std::function<void()> after_publishing)
    : save_(std::move(save)), world_(world), after_publishing_(std::move(after_publishing)) {
  // A lone rank has nobody to wait for, so its save completes even if the next step fails.
  const bool is_alone = world.size() == 1;
  if (is_alone) stage_ = Stage::publishing;
  work_ = std::async(std::launch::async, [this, is_alone] {
    save_->write_kept_stripes();
    if (is_alone) publish();
  });
}

void BackgroundSave::publish() const {
  save_->publish();
  after_publishing_();
}

bool BackgroundSave::is_own_work_done(std::chrono::milliseconds patience) const {
  return !work_.valid() || work_.wait_for(patience) == std::future_status::ready;
}

bool BackgroundSave::poll() {
  if (stage_ == Stage::complete) return true;
  require(stage_ != Stage::failed, "a save that has failed is given up");
  if (world_.max(is_own_work_done({}) ? 0 : 1) > 0) return false;
  const Stage finished = std::exchange(stage_, Stage::failed);
  world_.agree([&] {
    if (work_.valid()) work_.get();
  });
  if (finished == Stage::publishing) {
    stage_ = Stage::complete;
    return true;
  }
  stage_ = Stage::publishing;
  if (world_.rank() == 0) work_ = std::async(std::launch::async, [this] { publish(); });
  return false;
}

void BackgroundSave::finish() {
  do {
    // The watchdog takes a change of phase for progress, so there is one only if the disk moves.
    for (Index seen = 0; !is_own_work_done(std::chrono::milliseconds(100));)
      if (const Index written = save_->stripes_written(); std::exchange(seen, written) != written) {
        const Phase phase("writing");
      }
  } while (!poll());
}

}  // namespace proa::train
