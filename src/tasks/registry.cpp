#include "tasks/task.hpp"

namespace proa::tasks {

using TaskFactory = std::unique_ptr<Task>(const deck::Config&);

// Each of these is defined in the task.cpp of its folder.
TaskFactory make_pretraining_task, make_translation_task, make_fine_tuning_task;

std::unique_ptr<Task> make_task(const deck::Config& config) {
  static const std::map<deck::TaskKind, TaskFactory*> registry{
      {deck::TaskKind::pretraining, make_pretraining_task},
      {deck::TaskKind::translation, make_translation_task},
      {deck::TaskKind::fine_tuning, make_fine_tuning_task},
  };
  return registry.at(config.task)(config);
}

}  // namespace proa::tasks
