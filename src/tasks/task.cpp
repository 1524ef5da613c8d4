#include "tasks/task.hpp"

namespace proa::tasks {

double Task::overall_loss(const std::vector<SetResult>& results) const {
  double sum = 0;
  for (const SetResult& result : results) sum += result.loss();
  return sum / static_cast<double>(results.size());
}

}  // namespace proa::tasks
