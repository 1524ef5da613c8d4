#include "base/errors.hpp"
#include "base/words.hpp"
#include "data/indexed_writer.hpp"
#include "data/splits.hpp"
#include "data/task.hpp"
#include "data/windowed_corpus.hpp"

namespace proa {
namespace {

constexpr std::size_t most_corpora_described = 32;
constexpr auto shuffled = SampleStream::Order::shuffled;

std::map<std::string, std::string> label_corpora(const Blends& blends,
                                                 const std::vector<WeightedPrefix>& held_out) {
  std::vector<std::string> prefixes;
  for (const auto* blend : {&blends.train, &held_out})
    for (const WeightedPrefix& part : *blend) prefixes.push_back(part.prefix);
  return label_paths(prefixes);
}

ObjectiveTokens objective_tokens(const PretrainingConfig& data, const Tokenizer& tokenizer) {
  ObjectiveTokens tokens{tokenizer.special()};
  for (Token id = 0; data.spans.whole_words && id < tokenizer.size(); ++id)
    tokens.continues_word.push_back(id < tokenizer.pieces().size() &&
                                    tokenizer.pieces().continues_word(id));
  return tokens;
}

/// Gives samples the marks that a model from transformers expects.
class Reframed : public Objective {
 public:
  Reframed(std::unique_ptr<Objective> inner, const Config& config, const Tokenizer& tokenizer)
      : inner_(std::move(inner)),
        format_{{tokenizer}, config.source_length()},
        longest_target_(config.target_length()) {}

  Index window() const override { return inner_->window(); }
  bool needs_sentences() const override { return inner_->needs_sentences(); }

  Sample corrupt(Passage passage, Random& random) const override {
    Sample sample = inner_->corrupt(std::move(passage), random);
    sample.source = format_.source(std::move(sample.source));
    for (Tokens* side : {&sample.decoder_input, &sample.labels})
      side->resize(std::min(std::ssize(*side), longest_target_));
    return sample;
  }

 private:
  std::unique_ptr<Objective> inner_;
  PairFormat format_;
  Index longest_target_;
};

std::unique_ptr<Objective> objective_of(const Config& config, const Tokenizer& tokenizer) {
  const PretrainingConfig& data = config.pretraining;
  if (config.model.encoder_only)
    return make_masked_words(data, config.model.heads.next_sentence, tokenizer.special(),
                             tokenizer.size());
  auto objective = make_objective(data, objective_tokens(data, tokenizer));
  if (tokenizer.special().framing == Framing::nemo) return objective;
  return std::make_unique<Reframed>(std::move(objective), config, tokenizer);
}

/// Opens corpora, and cuts parts of them into samples.
class Library {
 public:
  Library(const Config& config, const Tokenizer& tokenizer)
      : data_(config.pretraining),
        tokenizer_(tokenizer),
        fingerprint_(tokenizer.files().fingerprint()),
        objective_(objective_of(config, tokenizer)) {}

  std::shared_ptr<const TokenSource> open(const std::string& prefix) const {
    if (!data_.raw_text) require_prepared_with(prefix, fingerprint_);
    auto source =
        data_.raw_text ? open_text(prefix, data_.header_lines, tokenizer_) : open_indexed(prefix);
    if (objective_->needs_sentences() && !data_.joins_documents() &&
        source->sentences() <= source->documents())
      throw InputError(
          "model.{} cannot act on {}, whose documents are one sentence each; prepare it with "
          "--split-sentences",
          data_.objective == ObjectiveName::bert ? "bert_binary_head"
                                                 : "data.denoising.sentence_permutation",
          prefix);
    return source;
  }

  std::shared_ptr<WindowedCorpus> cut(const std::shared_ptr<const TokenSource>& source,
                                      Range documents) const {
    using Documents = WindowedCorpus::Documents;
    return std::make_shared<WindowedCorpus>(
        source, documents, data_.joins_documents() ? Documents::joined : Documents::apart,
        objective_, tokenizer_.size());
  }

 private:
  const PretrainingConfig& data_;
  const Tokenizer& tokenizer_;
  std::uint64_t fingerprint_;
  std::shared_ptr<const Objective> objective_;
};

}  // namespace

Task pretraining_task(const Config& config, const Tokenizer& tokenizer, Use use) {
  const PretrainingConfig& data = config.pretraining;
  if (data.blends.train.empty())
    throw InputError("the deck names no data; set model.data.data_prefix=[PREFIX]");
  const auto& apart = use == Use::test ? data.blends.test : data.blends.validation;
  const Library library(config, tokenizer);
  std::vector<WeightedCorpus> training, validation;
  std::vector<std::string> sizes;
  for (const auto& [weight, prefix] : data.blends.train) {
    if (weight == 0) continue;
    const auto source = library.open(prefix);
    const Splits splits = data.blends.separate ? Splits{{0, source->documents()}}
                                               : split_documents(data.splits, source->documents());
    const auto train = library.cut(source, splits.train),
               held_out = library.cut(source, use == Use::test ? splits.test : splits.validation);
    if (train->tokens() <= 0)
      throw InputError(
          "model.data.splits_string = {} leaves nothing to train on in {}, which has {}",
          data.splits, prefix, counted(source->documents(), "document"));
    training.push_back({train, weight});
    if (held_out->tokens() > 0) validation.push_back({held_out, weight});
    sizes.push_back(counted(train->tokens(), "token") +
                    (held_out->tokens() > 0 || data.blends.separate ? "" : ", none held out"));
  }
  for (const auto& [weight, prefix] : apart) {
    if (weight == 0) continue;
    const auto source = library.open(prefix);
    validation.push_back({library.cut(source, {0, source->documents()}), weight});
  }

  Task task{SampleStream(training, derive(config.model.seed, "training"), shuffled)};
  const auto labels = label_corpora(data.blends, apart);
  for (std::size_t i = 0; i < training.size(); ++i) {
    const Cursor& cursor = task.training.state().cursors[i];
    task.labels.push_back(labels.at(cursor.name));
    if (i < most_corpora_described)
      task.description.push_back(
          fmt::format("{:5.1f}%  {}  ({})", 100 * cursor.share, cursor.name, sizes[i]));
  }
  if (training.size() > most_corpora_described)
    task.description.push_back(
        fmt::format("and {} more", training.size() - most_corpora_described));
  task.validation = hold_out(config, use, validation, shuffled);
  for (HeldOut& part : task.validation) part.label = labels.at(part.stream.state().cursors[0].name);
  return task;
}

}  // namespace proa
