#include "base/console.hpp"
#include "base/errors.hpp"
#include "cli/command.hpp"
#include "deck/keys/reference.hpp"

namespace proa::cli {

Command keys_command() {
  return {.name = "keys",
          .usage = "",
          .summary = "Lists every deck key, with its default and meaning",
          .details = "\n  proa keys | grep dropout",
          .options = {},
          .run = [](const Arguments& /*arguments*/, const parallel::Communicator& /*world*/) {
            console::write_result(deck::key_reference());
            return exit_status::done;
          }};
}

}  // namespace proa::cli
