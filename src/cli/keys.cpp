#include "base/console.hpp"
#include "base/errors.hpp"
#include "cli/command.hpp"
#include "deck/reference.hpp"

namespace proa {

Command keys_command() {
  return {"keys",
          "",
          "Lists every deck key, with its default and meaning",
          "\n  proa keys | grep dropout",
          {},
          [](const Arguments& /*arguments*/, const Communicator& /*world*/) {
            console::write_result(key_reference());
            return exit_status::done;
          }};
}

}  // namespace proa
