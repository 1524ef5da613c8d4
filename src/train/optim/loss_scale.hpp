#pragma once

#include <algorithm>

#include "checkpoint/run_record.hpp"
#include "deck/config.hpp"

namespace proa::train {

/// Dynamic loss scaling, which keeps fp16 gradients from underflowing. In the other precisions the
/// scale is 1.
class LossScale {
 public:
  explicit LossScale(const deck::Config& config)
      : config_(config.loss_scale), active_(config.model.precision == DType::f16) {
    if (active_) state_.scale = config_.initial;
  }

  bool active() const { return active_; }
  double value() const { return active_ ? state_.scale : 1; }
  /// Whether an overflow may yet be cured by a smaller scale.
  bool can_shrink() const { return value() > 1; }

  void count_clean_step() {
    if (!active_) return;
    state_.overflows = 0;
    if (++state_.clean_steps < config_.growth_interval) return;
    state_.clean_steps = 0;
    state_.scale = std::min(2 * state_.scale, 0x1p64);
  }

  void count_overflow() {
    if (!active_) return;
    state_.clean_steps = 0;
    if (++state_.overflows >= config_.hysteresis) state_.scale = std::max(state_.scale / 2, 1.0);
  }

  const checkpoint::LossScaleState& state() const { return state_; }
  void restore(const checkpoint::LossScaleState& stored) {
    if (stored.scale > 0) state_ = stored;
  }

 private:
  deck::LossScaleConfig config_;
  bool active_;
  checkpoint::LossScaleState state_;
};

}  // namespace proa::train
