#include "parallel/transfer_queue.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "parallel/communication_time.hpp"

namespace proa::parallel {

class TransferQueue::ProgressThread {
 public:
  static ProgressThread& instance() {
    static ProgressThread the_one;
    return the_one;
  }

  /// Takes the lock for the main thread, which has priority.
  std::unique_lock<std::mutex> lock() {
    main_thread_wants_lock_ = true;
    std::unique_lock held(mutex_);
    main_thread_wants_lock_ = false;
    return held;
  }

  bool is_wanted = false;

  // The next four need the lock.

  void watch(TransferQueue* queue) {
    if (std::ranges::count(busy_, queue) > 0) return;
    busy_.push_back(queue);
    if (is_wanted && !thread_.joinable())
      thread_ = std::jthread([this](const std::stop_token& stop) { run(stop); });
    has_work_.notify_one();
  }

  void forget(TransferQueue* queue) { std::erase(busy_, queue); }
  bool is_idle() const { return busy_.empty(); }

  /// A rank that waits for one queue must advance the others too, since its peers may need those.
  bool advance_all() {
    bool moved = false;
    for (TransferQueue* queue : busy_) moved = queue->advance() || moved;
    std::erase_if(busy_, [](const TransferQueue* queue) { return queue->steps_.empty(); });
    return moved;
  }

 private:
  void run(const std::stop_token& stop) {
    // The thread may share a core with the kernels, so it sleeps between polls. A window of steps
    // keeps the link busy meanwhile.
    constexpr std::chrono::microseconds pause{500};
    // One poll handles about one message, so a step can take a few.
    constexpr int most_idle_polls = 3;
    std::unique_lock held(mutex_);
    while (has_work_.wait(held, stop, [&] { return !is_idle(); }) && !stop.stop_requested()) {
      for (int idle_polls = 0; idle_polls < most_idle_polls && !main_thread_wants_lock_;)
        idle_polls = advance_all() ? 0 : idle_polls + 1;
      held.unlock();
      std::this_thread::sleep_for(pause);
      held.lock();
    }
  }

  std::mutex mutex_;
  std::condition_variable_any has_work_;
  std::atomic<bool> main_thread_wants_lock_{false};
  std::vector<TransferQueue*> busy_;
  std::jthread thread_;
};

Index TransferQueue::push(std::vector<Step> steps) {
  const Communicating communicating;
  ProgressThread& progress = ProgressThread::instance();
  const auto lock = progress.lock();
  std::ranges::move(steps, std::back_inserter(steps_));
  advance();
  if (!steps_.empty()) progress.watch(this);
  return finished_ + std::ssize(steps_);
}

void TransferQueue::wait(Index ticket) {
  const Communicating communicating;
  ProgressThread& progress = ProgressThread::instance();
  const auto lock = progress.lock();
  // If ranks outnumber cores, the peer may need this very core.
  while (finished_ < ticket)
    if (!progress.advance_all()) std::this_thread::yield();
  if (steps_.empty()) progress.forget(this);
}

void TransferQueue::abandon() {
  ProgressThread& progress = ProgressThread::instance();
  const auto lock = progress.lock();
  progress.forget(this);
}

void TransferQueue::finish_all() {
  ProgressThread& progress = ProgressThread::instance();
  const auto lock = progress.lock();
  while (!progress.is_idle()) progress.advance_all();
}

void TransferQueue::use_progress_thread() { ProgressThread::instance().is_wanted = true; }

bool TransferQueue::advance() {
  const Index before = started_ + finished_;
  for (; started_ - finished_ < std::ssize(steps_); ++started_) {
    const Step& step = steps_[started_ - finished_];
    if (started_ - finished_ >= std::min(step.lag, window)) break;
    Slot& slot = slots_[started_ % window];
    slot.requests.clear();
    if (std::ssize(slot.scratch) < step.scratch_bytes) slot.scratch.resize(step.scratch_bytes);
    step.start(slot.requests, slot.scratch.data());
  }
  if (finished_ < started_) {
    Slot& slot = slots_[finished_ % window];
    int is_complete = 0;
    MPI_Testall(static_cast<int>(slot.requests.size()), slot.requests.data(), &is_complete,
                MPI_STATUSES_IGNORE);
    if (is_complete != 0) {
      if (steps_.front().finish) steps_.front().finish(slot.scratch.data());
      steps_.pop_front();
      ++finished_;
    }
  }
  return started_ + finished_ > before;
}

}  // namespace proa::parallel
