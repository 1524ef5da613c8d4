#include "tasks/task.hpp"

#include "base/errors.hpp"

namespace proa::tasks {

double Task::overall_loss(const std::vector<SetResult>& results) const {
  double sum = 0;
  for (const SetResult& result : results) sum += result.loss();
  return sum / static_cast<double>(results.size());
}

std::string Task::held_out_keys(Use use) const {
  return use == Use::test ? "trainer.limit_test_batches" : "trainer.limit_val_batches";
}

std::string Task::write_submission(const HeldOut& /*set*/, const SetResult& /*result*/,
                                   const std::string& /*folder*/) const {
  throw Failure("this task has no format for submissions");
}

}  // namespace proa::tasks
