#include "convert/vocabulary_growth.hpp"

#include <algorithm>
#include <numeric>

#include "base/console.hpp"
#include "base/errors.hpp"
#include "base/words.hpp"
#include "deck/tokenizers.hpp"
#include "io/unicode.hpp"

namespace proa::convert {
namespace {

/// For each new id, the old tokens whose mean it starts from. None stands for all of them.
using Relatives = std::map<Token, Tokens>;

struct NewLanguage {
  std::string code;
  /// It may be empty.
  std::string related;
  std::string tag;
};

/// Spells a tag as the model spells its others: eng_Latn, __en__ or >>eng<<.
std::string tag_for(const std::string& code, const tokenizer::Tokenizer& tokenizer) {
  for (const auto& [start, end] :
       {std::pair<std::string, std::string>{"", ""}, {"__", "__"}, {">>", "<<"}})
    for (const auto& [known, id] : tokenizer.special().languages)
      if (tokenizer.pieces().find(start + known + end) == id) return start + code + end;
  return "<" + code + ">";
}

std::vector<NewLanguage> new_languages(const deck::Config& run,
                                       const tokenizer::Tokenizer& tokenizer) {
  const auto& known = tokenizer.special().languages;
  if (!run.growth.languages.empty() && known.empty())
    throw InputError(
        "model.tokenizer.new_languages needs a model with language tags. This one gets tags from a "
        "deck with model.multilingual and a list in tgt_language");
  std::vector<NewLanguage> languages;
  for (const std::string& entry : run.growth.languages) {
    const std::vector<std::string> codes = split(entry, '=');
    const std::string related = codes.size() > 1 ? codes[1] : "";
    if (known.contains(codes[0]) || codes[0].empty() || codes.size() > 2 ||
        (!related.empty() && !known.contains(related)))
      throw InputError(
          "model.tokenizer.new_languages has '{}'; give a code that the model lacks, and after = "
          "optionally one that it has",
          entry);
    languages.push_back({codes[0], related, tag_for(codes[0], tokenizer)});
  }
  return languages;
}

/// The old tokens of a text. Letters that the old vocabulary lacks are tried without their accents.
Tokens related_tokens(const tokenizer::TokenText& token, const tokenizer::Tokenizer& old) {
  const Token unknown = old.pieces().roles().unknown;
  std::string text = token.text;
  if (std::ranges::count(old.encode(text), unknown) > 0) text = io::without_marks(text);
  if (const Token inner = old.pieces().find(text); !token.starts_word && inner >= 0) return {inner};
  Tokens tokens = old.encode(text);
  std::erase(tokens, unknown);
  if (tokens.size() > 1 || !token.starts_word) std::erase(tokens, old.pieces().find("▁"));
  return tokens;
}

Weight with_new_rows(const Weight& weight, Index rows, Index old_tokens,
                     const Relatives& relatives) {
  Weight grown = weight;
  grown.shape.front() = rows;
  const Index width = weight.shape.size() == 1 ? 1 : weight.shape.back();
  grown.read = [=] {
    std::vector<float> values = weight.read();
    values.resize(rows * width);
    const auto mean_of = [&](const Tokens& tokens) {
      std::vector<double> mean(width);
      for (const Token token : tokens)
        for (Index column = 0; column < width; ++column)
          mean[column] += values[token * width + column] / static_cast<double>(tokens.size());
      return mean;
    };
    Tokens all(old_tokens);
    std::iota(all.begin(), all.end(), 0);
    const std::vector<double> overall = mean_of(all);
    for (const auto& [token, related] : relatives)
      std::ranges::copy(related.empty() ? overall : mean_of(related),
                        values.begin() + token * width);
    return values;
  };
  return grown;
}

/// Returns the relatives of the tokens that it adds.
Relatives extend_tokenizers(const deck::Config& run, const tokenizer::TextCorpus& training_text,
                            tokenizer::Tokenizers& tokenizers) {
  const tokenizer::Tokenizer old = tokenizers.source;
  const std::vector<NewLanguage> languages = new_languages(run, old);
  tokenizer::Extension extension{.tokens = run.growth.tokens,
                                 .most_pieces = run.growth.most_pieces};
  for (const NewLanguage& language : languages) extension.tags.push_back(language.tag);
  if (run.growth.finds_missing) extension.corpus = training_text;
  if (extension.tags.empty() && extension.tokens.empty() && !extension.corpus) return {};
  tokenizers = tokenizer::extended(tokenizers, extension);

  Relatives relatives;
  auto next = static_cast<Token>(old.size());
  for (const tokenizer::TokenText& token :
       tokenizer::texts_of_tokens(tokenizers.source, old.size()))
    relatives[next++] = related_tokens(token, old);
  tokenizer::SpecialTokens special = tokenizers.source.special();
  for (const auto& [code, related, tag] : languages) {
    Tokens& tags = relatives[special.languages[code] = tokenizers.source.pieces().find(tag)] = {};
    for (const auto& [known, id] : old.special().languages)
      if (related.empty() || related == known) tags.push_back(id);
  }
  tokenizers.source = {tokenizers.source.files(), "the extended tokenizer", special};
  note("The vocabulary of {} grows by {}.", with_commas(old.size()),
       counted(std::ssize(relatives), "token"));
  return relatives;
}

}  // namespace

void grow_vocabulary(const deck::Config& run, const tokenizer::TextCorpus& training_text,
                     PretrainedModel& model) {
  const Index old_tokens = model.tokenizers.source.size();
  Relatives relatives = extend_tokenizers(run, training_text, model.tokenizers);
  // The task's own tags take spare rows as they are, and new rows if there are none.
  const Index tokens =
      deck::with_task_tokens({model.tokenizers.source, model.tokenizers.target()}, run)
          .source.size();
  for (Index token = model.rows.encoder; token < tokens; ++token)
    relatives.try_emplace(static_cast<Token>(token));
  if (relatives.empty()) return;

  model.rows.encoder = std::max(model.rows.encoder, tokens);
  for (auto& [name, weight] : model.weights) {
    const bool is_output =
        name == "head/weight" || name == "head/bias" || name == "decoder/embedding/words/weight";
    if (is_output ? model.rows.own_decoder == 0 : name.ends_with("embedding/words/weight"))
      weight = with_new_rows(weight, model.rows.encoder, old_tokens, relatives);
  }
}

}  // namespace proa::convert
