#include "cli/model_arguments.hpp"

#include <algorithm>

#include "base/errors.hpp"
#include "base/words.hpp"
#include "cli/deck_arguments.hpp"
#include "deck/config.hpp"

namespace proa::cli {
namespace {

/// An option that stands for a key of model.generation.
struct GenerationOption {
  const char* key;
  Option option;
};

const std::vector<GenerationOption> generation_options{
    {"search", {"search", "NAME", "whose beam search: nemo or transformers"}},
    {"early_stopping",
     {"early-stopping", "RULE", "for transformers' search: true, false or never"}},
    {"min_length", {"min-length", "N", "fewest tokens in an output, eos included"}},
    {"no_repeat_ngram_size",
     {"no-repeat-ngram-size", "N", "never write a run of N tokens twice; 0 allows all"}},
    {"repetition_penalty",
     {"repetition-penalty", "P", "above 1, tokens that have occurred become less likely"}},
    {"bad_words", {"bad-words", "WORD...", "words or phrases never to write"}},
    {"forced_bos_token_id", {"forced-bos-token-id", "ID", "the first token of every output"}},
    {"forced_eos_token_id",
     {"forced-eos-token-id", "ID", "the last token of an output that reaches its limit"}},
    {"target_prefix", {"target-prefix", "TEXT", "text with which every output starts"}}};

std::string override_for(const GenerationOption& setting, const Arguments& arguments) {
  const std::string& name = setting.option.name;
  std::string value = as_override_text(arguments.text(name));
  if (setting.option.value.ends_with("...")) {
    std::vector<std::string> items;
    for (const std::string& item : arguments.list(name)) items.push_back(as_override_text(item));
    value = "[" + join(items, ",") + "]";
  }
  return fmt::format("model.generation.{}={}", setting.key, value);
}

}  // namespace

std::vector<std::string> model_overrides(const Arguments& arguments,
                                         const std::vector<std::string>& also) {
  std::vector<std::string> parts{
      "_parallel_size",  "_split_rank",    "pipeline_cuts", "precision", "max_generation_delta",
      "max_seq_length",  "seq_length_dec", "beam_size",     "len_pen",   "compute.",
      "model.generation"};
  parts.insert(parts.end(), also.begin(), also.end());
  std::vector<std::string> overrides = arguments.overrides();
  for (const std::string& change : overrides) {
    const std::string key = change.substr(0, change.find('='));
    if (key == change)
      throw InputError("unexpected argument '{0}'; {1}{0}", change,
                       also.empty()
                           ? "to translate a file, pass -i "
                           : "name data by its key, as in model.validation_ds.src_file_name=");
    if (std::ranges::none_of(
            parts, [&](const std::string& part) { return key.find(part) != std::string::npos; }))
      throw InputError(
          "{} has no effect on this command, which takes only the layout, the precision, lengths, "
          "the beam, model.generation.*{} and compute.*",
          key, also.empty() ? "" : ", the held-out data");
  }
  // The stored penalty belongs to the stored search.
  if (arguments.has("search") && !arguments.has("length-penalty"))
    overrides.emplace_back("model.len_pen=null");
  if (arguments.has("beam")) {
    arguments.number("beam", 1, 1, deck::DecodingConfig::widest_beam);
    overrides.push_back(fmt::format("model.beam_size={}", arguments.count("beam")));
    overrides.emplace_back("model.generation.do_sample=false");
  }
  if (arguments.has("length-penalty"))
    overrides.push_back(
        fmt::format("model.len_pen={:f}", arguments.number("length-penalty", 0, -10, 10)));
  for (const GenerationOption& setting : generation_options)
    if (arguments.has(setting.option.name)) overrides.push_back(override_for(setting, arguments));
  return overrides;
}

std::vector<Option> with_search_options(std::vector<Option> options) {
  for (const GenerationOption& setting : generation_options) options.push_back(setting.option);
  options.insert(
      options.begin(),
      {{"beam", "N", "hypotheses kept; 1 is greedy (default model.beam_size, or 1)"},
       {"length-penalty", "A", "higher favours longer outputs (default model.len_pen)"}});
  return options;
}

}  // namespace proa::cli
