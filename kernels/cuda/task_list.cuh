// One launch for many tensors. The host uploads a list of tasks, each of which takes some units of
// the grid, such as blocks or warps. A unit finds its task by binary search.
#pragma once

#include <vector>

#include "kernels/cuda/launch.cuh"

namespace proa::cuda {

template <class Task>
struct TaskList {
  struct Entry {
    Task task;
    int first_unit;
  };

  /// A task, and which of that task's units was asked for.
  struct Share {
    Task task;
    int unit;
  };

  PROA_DEVICE Share find(int unit) const {
    int low = 0;
    for (int high = count; high - low > 1;) {
      const int middle = (low + high) / 2;
      if (entries[middle].first_unit <= unit)
        low = middle;
      else
        high = middle;
    }
    return {entries[low].task, unit - entries[low].first_unit};
  }

  const Entry* entries;
  int count;
  int units;
};

/// Owns the device's copy of a list, and so must live until the kernels that read it are launched.
template <class Task>
class UploadedTasks {
 public:
  /// `units_of(task)` says how many units a task takes. That may be none.
  template <class UnitsOf>
  UploadedTasks(const Device& device, const std::vector<Task>& tasks, const UnitsOf& units_of) {
    using Entry = typename TaskList<Task>::Entry;
    std::vector<Entry> entries;
    Index units = 0;
    for (const Task& task : tasks) {
      entries.push_back({task, static_cast<int>(units)});
      units += units_of(task);
    }
    require(units < Index{1} << 31, "a list of tasks has fewer than 2^31 units");
    const auto count = static_cast<int>(entries.size());
    memory_ = device.empty(count, sizeof(Entry) / sizeof(float));
    device.copy_from_host(entries.data(), memory_);
    list_ = {static_cast<const Entry*>(memory_.device_address()), count, static_cast<int>(units)};
  }

  const TaskList<Task>& list() const { return list_; }

 private:
  Tensor memory_;
  TaskList<Task> list_;
};

}  // namespace proa::cuda
