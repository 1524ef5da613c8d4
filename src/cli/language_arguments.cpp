#include "cli/language_arguments.hpp"

#include <algorithm>

#include "base/console.hpp"
#include "base/errors.hpp"
#include "base/words.hpp"

namespace proa::cli {
namespace {

/// `is_tagged` tells whether the model's own framing has a tag for this side.
std::string chosen_code(const Arguments& arguments, const char* option,
                        const std::vector<std::string>& trained, bool is_tagged) {
  if (arguments.has(option) || trained.empty()) return arguments.text(option, "");
  if (std::ranges::count(trained, trained.front()) == std::ssize(trained)) return trained.front();
  if (is_tagged)
    throw InputError("this model was trained on {}; choose with --{}", join(trained), option);
  return {};
}

}  // namespace

Languages chosen_languages(const Arguments& arguments, const generate::LoadedModel& model) {
  using tokenizer::Framing;
  const deck::TranslationConfig& data = model.config().translation;
  const tokenizer::SpecialTokens& special = model.tokenizers().source.special();
  const Framing framing = special.framing();
  const bool tags_sources = framing.has(Framing::source_language);
  const bool tags_targets = framing.has(Framing::target_language);
  Languages chosen{chosen_code(arguments, "source-language", data.source_languages, tags_sources),
                   chosen_code(arguments, "target-language", data.target_languages, tags_targets)};

  const std::string only = data.target_language(0);
  if (special.languages.empty() && !chosen.target.empty() && chosen.target != only)
    throw InputError("--target-language {}: this model has no language tags{}", chosen.target,
                     only.empty() ? "" : ", and writes only " + only);
  if (arguments.has("forced-bos-token-id") &&
      framing.target_prefix == Tokens{Framing::target_language})
    throw InputError(
        "--forced-bos-token-id would replace this model's language tag; choose that with "
        "--target-language");
  if (arguments.has("source-language") && !tags_sources)
    note("Note: --source-language has no effect, since this model has no tags for its sources.");
  // Marian's tag is part of the source, so the lines may bring their own.
  if (tags_targets && !tags_sources && chosen.target.empty() && special.default_target.empty())
    note(
        "Warning: this model writes several languages. Pass --target-language, unless each line "
        "starts with a tag such as >>{}<<.",
        special.languages.begin()->first);
  return chosen;
}

}  // namespace proa::cli
