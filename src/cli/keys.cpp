#include "base/console.hpp"
#include "base/errors.hpp"
#include "cli/command.hpp"
#include "deck/keys/reference.hpp"

namespace proa::cli {

Command keys_command() {
  return {"keys",
          "",
          "Lists every deck key, with its default and meaning",
          "\n  proa keys | grep dropout",
          {},
          [](const Arguments& /*arguments*/, const parallel::Communicator& /*world*/) {
            console::write_result(deck::key_reference());
            return exit_status::done;
          }};
}

}  // namespace proa::cli
