#include "base/console.hpp"
#include "base/errors.hpp"
#include "base/files.hpp"
#include "cli/command.hpp"
#include "plan/measure_hardware.hpp"

namespace proa::cli {

Command machine_command() {
  return {.name = "machine",
          .usage = "[-o FILE]",
          .summary = "Measures this hardware, for `proa plan --machine`",
          .details = R"(
Launch it as you would a training job, on two nodes if you will use more than one.

  mpirun -np 16 proa machine -o cluster.yaml)",
          .options = {{"output,o", "FILE", "the file to write; by default, standard output"}},
          .run = [](const Arguments& arguments, const parallel::Communicator& world) {
            const parallel::ComputeContext context(world);
            const std::string text = plan::as_yaml(plan::measure_hardware(context, world));
            world.on_first_rank([&] {
              arguments.has("output") ? write_file(arguments.text("output"), text)
                                      : console::write_result(text);
            });
            return exit_status::done;
          }};
}

}  // namespace proa::cli
