// What the commands that use a trained model share.
#pragma once

#include "cli/command.hpp"

namespace proa::cli {

/// The command line's overrides, with --beam and --length-penalty as such. Throws at a key that
/// cannot affect the command. `also` are parts of the further keys that can.
std::vector<std::string> model_overrides(const Arguments& arguments,
                                         const std::vector<std::string>& also = {});

std::vector<Option> with_search_options(std::vector<Option> options);

}  // namespace proa::cli
