#pragma once

#include "cli/command.hpp"
#include "tasks/finetune/prompt_format.hpp"

namespace proa::cli {

/// Phrases the user's lines as the model's sources were phrased in training.
class SourcePhrasing {
 public:
  SourcePhrasing(const Arguments& arguments, const deck::Config& config);

  std::vector<std::string> prompts(std::vector<std::string> lines) const;

 private:
  std::string prefix_;
  /// Only for a model that learned to label pairs of texts from the user's own table.
  std::optional<tasks::PromptFormat> pair_format_;
};

}  // namespace proa::cli
