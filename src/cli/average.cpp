#include "checkpoint/average.hpp"

#include <deque>
#include <filesystem>

#include "base/console.hpp"
#include "base/errors.hpp"
#include "base/words.hpp"
#include "checkpoint/run_directory.hpp"
#include "cli/command.hpp"
#include "cli/open_model.hpp"

namespace proa::cli {
namespace {

std::vector<std::string> chosen_checkpoints(const Arguments& arguments) {
  const checkpoint::RunDirectory run(
      arguments.subject("the checkpoints, or a run directory with --last"));
  if (!arguments.has("last")) {
    if (arguments.positional.size() < 2)
      throw InputError("name two checkpoints or more, or a run directory with --last N");
    return arguments.positional;
  }
  std::error_code unreadable;
  if (arguments.positional.size() > 1 || !std::filesystem::is_directory(run.path(), unreadable))
    throw InputError("--last takes one run directory");
  const std::vector<Index> steps = run.saved_steps();
  const Index wanted = arguments.count("last");
  if (wanted > std::ssize(steps))
    throw InputError(
        "--last {}: {} has {}; exp_manager.checkpoint_callback_params.save_last_n keeps more",
        wanted, run.path(), counted(std::ssize(steps), "checkpoint"));
  std::vector<std::string> paths;
  for (auto step = steps.end() - wanted; step != steps.end(); ++step)
    paths.push_back(run.checkpoint(*step));
  return paths;
}

void average(const Arguments& arguments) {
  const std::string output = arguments.text("output");
  std::deque<CheckpointFile> files;
  std::vector<std::string> paths, names;
  for (const std::string& source : chosen_checkpoints(arguments)) {
    paths.push_back(files.emplace_back(source).path());
    names.push_back(files.back().name());
  }
  checkpoint::average_checkpoints(paths, output);
  note("Wrote {}, the mean of\n  {}", output, join(names, "\n  "));
}

}  // namespace

Command average_command() {
  return {.name = "average",
          .usage = "CHECKPOINT... -o CHECKPOINT",
          .summary = "Averages the weights of checkpoints",
          .details = R"(
The result holds weights alone, as a snapshot does. It translates and evaluates like any checkpoint.

  proa average runs/nmt --last 5 -o mean.h5)",
          .options = {{"output,o", "CHECKPOINT", "the file to write"},
                      {"last", "N", "take a run directory's N newest checkpoints"}},
          .run = [](const Arguments& arguments, const parallel::Communicator& world) {
            world.on_first_rank([&] { average(arguments); });
            return exit_status::done;
          }};
}

}  // namespace proa::cli
