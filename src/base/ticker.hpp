#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

namespace proa {

/// Calls `tick` on a thread of its own, with a pause before each call, until it is destroyed.
class Ticker {
 public:
  Ticker(double pause_seconds, std::function<void()> tick)
      : thread_(
            [this, pause = std::chrono::duration<double>(pause_seconds), tick = std::move(tick)] {
              std::unique_lock lock(mutex_);
              while (!wake_.wait_for(lock, pause, [&] { return stopping_; })) tick();
            }) {}
  Ticker(const Ticker&) = delete;
  Ticker& operator=(const Ticker&) = delete;

  ~Ticker() {
    {
      const std::lock_guard lock(mutex_);
      stopping_ = true;
    }
    wake_.notify_one();
    thread_.join();
  }

 private:
  std::mutex mutex_;
  std::condition_variable wake_;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace proa
