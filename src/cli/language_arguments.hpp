#pragma once

#include "cli/command.hpp"
#include "generate/loaded_model.hpp"

namespace proa::cli {

/// An empty code leaves the choice to the model's tokenizer.
struct Languages {
  std::string source, target;
};

/// The languages of --source-language and --target-language, or else those of training.
Languages chosen_languages(const Arguments& arguments, const generate::LoadedModel& model);

}  // namespace proa::cli
