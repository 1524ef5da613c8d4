#include "cli/classify.hpp"

#include <algorithm>
#include <cmath>

#include "base/console.hpp"
#include "base/errors.hpp"
#include "base/words.hpp"
#include "cli/json_output.hpp"
#include "pipeline/executor.hpp"
#include "tokenizer/framing.hpp"

namespace proa::cli {
namespace {

Sample classifier_sample(const generate::LoadedModel& model, const std::string& input) {
  const std::size_t tab = input.find('\t');
  std::vector<std::string> texts{input.substr(0, tab)};
  if (tab != std::string::npos) texts.push_back(input.substr(tab + 1));
  const tokenizer::Tokenizer& tokenizer = model.tokenizers().source;
  const Index longest = model.config().source_length();
  if (const Index tokens =
          std::ssize(tokenizer::classifier_input(tokenizer, texts, Index{1} << 30U).source);
      tokens > longest)
    note("Warning: an input has {} tokens, and is cut to the {} that the model takes", tokens,
         longest);
  return tokenizer::classifier_input(tokenizer, texts, longest);
}

Json describe_outputs(const std::string& input, std::span<const double> logits,
                      const std::vector<std::string>& names) {
  if (logits.size() == 1) return {{"source", input}, {"score", logits.front()}};
  const auto best = std::ranges::max_element(logits);
  double total = 0;
  for (const double logit : logits) total += std::exp(logit - *best);
  Json described{{"source", input}, {"label", names[best - logits.begin()]}, {"score", 1 / total}};
  for (std::size_t i = 0; i < logits.size(); ++i)
    described["probabilities"][names[i]] = std::exp(logits[i] - *best) / total;
  return described;
}

}  // namespace

std::string classify(const generate::LoadedModel& model, const std::vector<std::string>& inputs,
                     Index batch, bool as_json) {
  const std::vector<std::string> names = model.config().class_names();
  std::vector<Sample> samples;
  for (const std::string& input : inputs) samples.push_back(classifier_sample(model, input));
  const parallel::Grid& grid = model.stage().grid();
  const Range share = pipeline::replica_share(grid, std::ssize(samples));
  const pipeline::Losses passes = pipeline::run_passes(
      model.stage(), std::span(samples).subspan(share.first, share.count), {batch});
  const std::vector<double> logits =
      pipeline::gather_sample_logits(grid, passes, std::ssize(samples), std::ssize(names));

  std::string text;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const Json outputs = describe_outputs(
        inputs[i], std::span(logits).subspan(i * names.size(), names.size()), names);
    const bool is_blank = trimmed(inputs[i]).empty();
    if (as_json)
      text += (is_blank ? Json{{"source", inputs[i]}} : outputs)
                  .dump(-1, ' ', false, Json::error_handler_t::replace);
    else if (!is_blank)
      text += names.size() == 1 ? fmt::format("{:.4f}", outputs["score"].get<double>())
                                : replaced(outputs["label"], "\n", " ");
    text += '\n';
  }
  return text;
}

}  // namespace proa::cli
