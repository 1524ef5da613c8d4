#include "train/run/train.hpp"

#include <cstdlib>
#include <fstream>

#include "cli/deck_arguments.hpp"

namespace proa::cli {
namespace {

/// A launcher that has lost its daemons, as when a job is pre-empted, reports its own failure in
/// place of our status. So a job script can name a file from which to read how the run ended.
void record_status(int status) {
  if (const char* path = std::getenv("PROA_STATUS_FILE")) std::ofstream(path) << status << '\n';
}

int run_train(const Arguments& arguments, const parallel::Communicator& world) {
  const int status = train::train(
      DeckArguments(arguments).read(world, train::Reading::to_continue), world,
      {.profile = arguments.has("profile"), .trace_path = arguments.text("trace", "")});
  if (world.rank() == 0) record_status(status);
  return status;
}

}  // namespace

Command train_command() {
  return {
      .name = "train",
      .usage = "DECK [key=value ...] [--profile] [--trace FILE]",
      .summary = "Trains a model, or continues the run in the deck's run directory",
      .details = R"(
The ranks that tensor and pipeline parallelism leave over are data-parallel. The layout never
changes the result, and may change when a run continues. SIGUSR1, trainer.max_time and a file
named STOP in the run directory make it save and stop. `proa keys` lists the keys.

  mpirun -np 4 proa train deck.yaml model.tensor_model_parallel_size=2 trainer.max_steps=5000)",
      .options = with_deck_options(
          {{"profile", "", "at the end, show the time by kernel, in communication and in waiting"},
           {"trace", "FILE", "write the first steps of every rank as a timeline for Perfetto"}}),
      .run = run_train};
}

}  // namespace proa::cli
