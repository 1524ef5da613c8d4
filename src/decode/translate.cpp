#include "decode/translate.hpp"

#include <algorithm>

#include "base/progress.hpp"
#include "base/words.hpp"
#include "data/parallel_text.hpp"
#include "decode/greedy.hpp"

namespace proa {
namespace {

struct NumberedPrompt {
  std::size_t line;
  Prompt prompt;
};

std::vector<NumberedPrompt> prompts_for(const std::vector<std::string>& lines, const Config& config,
                                        const Tokenizer& tokenizer,
                                        const TranslateOptions& options) {
  const Index room = config.source_length() - (config.translates() ? 2 : 0);
  std::vector<NumberedPrompt> prompts;
  for (std::size_t line = 0; line < lines.size(); ++line) {
    Tokens source = tokenizer.encode_with_marks(lines[line]);
    if (source.empty()) continue;
    if (std::ssize(source) > room) {
      if (options.verbose)
        note("Warning: line {} has {} tokens, and is cut to the {} that the model was trained on",
             line + 1, source.size(), room);
      source.resize(room);
    }
    Index limit = config.target_length();
    if (config.translates()) {
      source = framed_source(std::move(source), config.source_length(), tokenizer.special());
      limit = std::ssize(source) + config.generation_margin;
    }
    if (options.max_length > 0) limit = options.max_length;
    limit = std::min(limit, config.model.longest_sequence(config.model.decoder));
    prompts.push_back({line, {std::move(source), limit}});
  }
  // Sentences of one length finish together.
  std::ranges::stable_sort(prompts, {}, [](const auto& item) { return item.prompt.source.size(); });
  return prompts;
}

std::string one_line(std::string text) {
  std::ranges::replace_if(
      text, [](char letter) { return letter == '\n' || letter == '\r'; }, ' ');
  return text;
}

}  // namespace

std::vector<std::string> translate_lines(const Stage& stage, const Config& config,
                                         const Tokenizer& tokenizer,
                                         const std::vector<std::string>& lines,
                                         const TranslateOptions& options) {
  const Communicator& replicas = stage.grid().data;
  const std::vector<NumberedPrompt> prompts = prompts_for(lines, config, tokenizer, options);
  const DecodingTokens tokens{tokenizer.special().bos, tokenizer.special().eos, tokenizer.size()};
  const Index total = std::ssize(prompts);

  // Prompt i belongs to replica i modulo their number, which evens out the lengths.
  std::string own_text;
  Progress progress("line", 0, total);
  Index next = replicas.rank();
  for (Index rounds = divide_up(divide_up(total, replicas.size()), options.batch); rounds > 0;
       --rounds) {
    if (options.should_stop && options.should_stop()) return {};
    if (next >= total) continue;
    std::vector<Prompt> batch;
    for (; next < total && std::ssize(batch) < options.batch; next += replicas.size())
      batch.push_back(prompts[next].prompt);
    for (const Tokens& output : decode_greedily(stage, batch, tokens))
      own_text += one_line(tokenizer.decode(output)) + '\n';
    if (options.verbose) progress.update(std::min(next, total));
  }

  std::vector<std::string> outputs(lines.size());
  Index replica = 0;
  for (const std::string& text : replicas.all_gather(own_text)) {
    const std::vector<std::string> made = split(text, '\n');
    for (Index i = replica++; i < total; i += replicas.size())
      outputs[prompts[i].line] = made[i / replicas.size()];
  }
  return outputs;
}

}  // namespace proa
