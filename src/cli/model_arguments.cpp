#include "cli/model_arguments.hpp"

#include <algorithm>

#include "base/errors.hpp"
#include "deck/config.hpp"

namespace proa::cli {

std::vector<std::string> model_overrides(const Arguments& arguments,
                                         const std::vector<std::string>& also) {
  std::vector<std::string> parts{
      "_parallel_size", "_split_rank",    "pipeline_cuts", "precision", "max_generation_delta",
      "max_seq_length", "seq_length_dec", "beam_size",     "len_pen",   "compute."};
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
          "the beam{} and compute.*",
          key, also.empty() ? "" : ", the held-out data");
  }
  if (arguments.has("beam")) {
    arguments.number("beam", 1, 1, deck::DecodingConfig::widest_beam);
    overrides.push_back(fmt::format("model.beam_size={}", arguments.count("beam")));
  }
  if (arguments.has("length-penalty"))
    overrides.push_back(
        fmt::format("model.len_pen={:f}", arguments.number("length-penalty", 0, 0, 10)));
  return overrides;
}

std::vector<Option> with_search_options(std::vector<Option> options) {
  options.insert(
      options.begin(),
      {{"beam", "N", "hypotheses kept; 1 is greedy (default model.beam_size, or 1)"},
       {"length-penalty", "A", "higher favours longer outputs (default model.len_pen, or 0.6)"}});
  return options;
}

}  // namespace proa::cli
