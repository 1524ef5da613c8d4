#include "train/run/train.hpp"

#include "cli/deck_arguments.hpp"

namespace proa::cli {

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
      .run = [](const Arguments& arguments, const parallel::Communicator& world) {
        return train::train(DeckArguments(arguments).read(world, train::Reading::to_continue),
                            world, {arguments.has("profile"), arguments.text("trace", "")});
      }};
}

}  // namespace proa::cli
