#include "cli/source_phrasing.hpp"

#include <algorithm>

#include "base/console.hpp"
#include "base/errors.hpp"
#include "base/words.hpp"

namespace proa::cli {
namespace {

/// The text to put before each input: that of the command line, or else that of training.
std::string source_prefix(const Arguments& arguments, const deck::Config& config) {
  if (arguments.has("prefix")) return arguments.text("prefix");
  const std::vector<std::string> prefixes = config.source_prefixes();
  if (prefixes.empty()) return {};
  if (std::ranges::count(prefixes, prefixes.front()) < std::ssize(prefixes))
    throw InputError(
        "this model was trained with several prefixes; choose among '{}' with --prefix",
        join(prefixes, "', '"));
  if (!prefixes.front().empty())
    note("Each input gets the prefix {:?} of training, unless it has it; --prefix changes that.",
         prefixes.front());
  return prefixes.front();
}

}  // namespace

SourcePhrasing::SourcePhrasing(const Arguments& arguments, const deck::Config& config)
    : prefix_(source_prefix(arguments, config)) {
  deck::ExampleFiles table = config.fine_tuning.train;
  table.text.prefixes.clear();  // `prefix_` takes their place
  if (table.is_own_table() && table.own.text_fields.size() == 2)
    pair_format_.emplace(table, deck::PromptStyle::t5);
}

std::vector<std::string> SourcePhrasing::prompts(std::vector<std::string> lines) const {
  for (std::string& line : lines) {
    if (trimmed(line).empty()) continue;
    if (const std::size_t tab = line.find('\t'); pair_format_ && tab != std::string::npos)
      line = pair_format_->prompt({.texts = {line.substr(0, tab), line.substr(tab + 1)}});
    if (!line.starts_with(prefix_)) line.insert(0, prefix_);
  }
  return lines;
}

}  // namespace proa::cli
