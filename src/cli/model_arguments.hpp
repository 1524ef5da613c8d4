// What the commands that use a trained model share.
#pragma once

#include "cli/command.hpp"

namespace proa::cli {

/// Returns the command line's overrides, with --beam and --length-penalty turned into overrides
/// too. Throws for a key that cannot affect the command. Keys that contain one of `also` are
/// accepted as well.
std::vector<std::string> model_overrides(const Arguments& arguments,
                                         const std::vector<std::string>& also = {});

std::vector<Option> with_search_options(std::vector<Option> options);

}  // namespace proa::cli
