#include "tasks/task.hpp"

#include "base/errors.hpp"

namespace proa::tasks {

void TaskData::add_account(const std::string& name, const data::TextAccount& account) {
  accounts.emplace_back(name, account);
  for (const std::string& line : account.describe()) description.push_back("  " + line);
}

std::vector<std::string> TaskData::describe() const {
  std::vector<std::string> lines = description;
  for (const HeldOut& set : validation) {
    const data::TextAccount& account = set.account;
    if (account.dropped.empty() && account.cut == 0 && account.sources.unknown_tokens == 0 &&
        account.targets.unknown_tokens == 0)
      continue;
    lines.push_back("for validation, " + set.path);
    for (const std::string& line : account.describe()) lines.push_back("  " + line);
  }
  return lines;
}

void TaskData::warn_of_lost_text() const {
  for (const auto& [name, account] : accounts) account.warn(name);
  for (const HeldOut& set : validation) set.account.warn(set.path);
}

double Task::overall_loss(const std::vector<SetResult>& results) const {
  double sum = 0;
  for (const SetResult& result : results) sum += result.loss();
  return sum / static_cast<double>(results.size());
}

void Task::visit_training_text(const tokenizer::TextVisitor& /*visit*/) const {
  throw InputError(
      "model.tokenizer.extend needs training text in pairs or tables; name the tokens in "
      "new_tokens instead");
}

std::string Task::held_out_keys(Use use) const {
  return use == Use::test ? "trainer.limit_test_batches" : "trainer.limit_val_batches";
}

std::string Task::write_submission(const HeldOut& /*set*/, const SetResult& /*result*/,
                                   const std::string& /*folder*/) const {
  throw Failure("this task has no format for submissions");
}

}  // namespace proa::tasks
