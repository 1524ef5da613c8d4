#include "tasks/task.hpp"

#include "base/errors.hpp"
#include "base/words.hpp"
#include "data/corpus/indexed_writer.hpp"
#include "data/corpus/splits.hpp"
#include "data/corpus/windowed_corpus.hpp"
#include "data/pairs/pair_format.hpp"

namespace proa::tasks {
namespace {

constexpr std::size_t most_corpora_described = 32;
constexpr auto shuffled = data::SampleStream::Order::shuffled;

std::map<std::string, std::string> label_corpora(
    const deck::Blends& blends, const std::vector<deck::WeightedPrefix>& held_out) {
  std::vector<std::string> prefixes;
  for (const auto* blend : {&blends.train, &held_out})
    for (const deck::WeightedPrefix& part : *blend) prefixes.push_back(part.prefix);
  return short_names(prefixes);
}

data::ObjectiveTokens objective_tokens(const deck::PretrainingConfig& data,
                                       const tokenizer::Tokenizer& tokenizer) {
  data::ObjectiveTokens tokens{tokenizer.special()};
  for (Token id = 0; data.spans.whole_words && id < tokenizer.size(); ++id)
    tokens.continues_word.push_back(id < tokenizer.pieces().size() &&
                                    tokenizer.pieces().continues_word(id));
  return tokens;
}

/// Wraps an objective, adding the special tokens that a model from transformers expects.
class Reframed : public data::Objective {
 public:
  Reframed(std::unique_ptr<data::Objective> inner, const deck::Config& config,
           const tokenizer::Tokenizer& tokenizer)
      : inner_(std::move(inner)),
        format_{{tokenizer}, config.source_length()},
        longest_target_(config.target_length()) {}

  Index window() const override { return inner_->window(); }
  bool needs_sentences() const override { return inner_->needs_sentences(); }

  Sample corrupt(data::Passage passage, Random& random) const override {
    Sample sample = inner_->corrupt(std::move(passage), random);
    sample.source = format_.source(std::move(sample.source));
    for (Tokens* side : {&sample.decoder_input, &sample.labels})
      side->resize(std::min(std::ssize(*side), longest_target_));
    return sample;
  }

 private:
  std::unique_ptr<data::Objective> inner_;
  data::PairFormat format_;
  Index longest_target_;
};

std::unique_ptr<data::Objective> objective_of(const deck::Config& config,
                                              const tokenizer::Tokenizer& pretrained) {
  const deck::PretrainingConfig& data = config.pretraining;
  // A multilingual model rebuilds text of its default source language.
  const tokenizer::Tokenizer tokenizer =
      pretrained.for_languages("", pretrained.special().default_source);
  if (config.model.encoder_only)
    return data::make_masked_words(data, config.model.heads.next_sentence, tokenizer.special(),
                                   tokenizer.size());
  auto objective = data::make_objective(data, objective_tokens(data, tokenizer));
  if (!tokenizer.special().own_framing) return objective;
  return std::make_unique<Reframed>(std::move(objective), config, tokenizer);
}

/// Opens corpora, and turns ranges of their documents into samples.
class CorpusOpener {
 public:
  CorpusOpener(const deck::Config& config, const tokenizer::Tokenizer& tokenizer)
      : data_(config.pretraining),
        tokenizer_(tokenizer),
        fingerprint_(tokenizer.files().fingerprint()),
        objective_(objective_of(config, tokenizer)) {}

  /// What is lost of raw text is added to `loss`. `proa prepare` reported that of other corpora.
  std::shared_ptr<const data::TokenSource> open(const std::string& prefix,
                                                tokenizer::TextLoss& loss) const {
    if (!data_.raw_text) data::require_prepared_with(prefix, fingerprint_);
    auto source = data_.raw_text ? data::open_text(prefix, data_.header_lines, tokenizer_, loss)
                                 : data::open_indexed(prefix);
    if (objective_->needs_sentences() && !data_.joins_documents() &&
        source->sentences() <= source->documents())
      throw InputError(
          "model.{} cannot act on {}, whose documents are one sentence each; prepare it with "
          "--split-sentences",
          data_.objective == data::ObjectiveName::bert ? "bert_binary_head"
                                                       : "data.denoising.sentence_permutation",
          prefix);
    return source;
  }

  std::shared_ptr<data::WindowedCorpus> cut(const std::shared_ptr<const data::TokenSource>& source,
                                            Range documents) const {
    using Documents = data::WindowedCorpus::Documents;
    return std::make_shared<data::WindowedCorpus>(
        source, documents, data_.joins_documents() ? Documents::joined : Documents::apart,
        objective_, tokenizer_.size());
  }

 private:
  const deck::PretrainingConfig& data_;
  const tokenizer::Tokenizer& tokenizer_;
  std::uint64_t fingerprint_;
  std::shared_ptr<const data::Objective> objective_;
};

/// `use` chooses whether the validation or the test split is held out.
TaskData open_blend(const deck::Config& config, const tokenizer::Tokenizer& tokenizer, Use use) {
  const deck::PretrainingConfig& data = config.pretraining;
  if (data.blends.train.empty())
    throw InputError("the deck names no data; set model.data.data_prefix=[PREFIX]");
  const auto& apart = use == Use::test ? data.blends.test : data.blends.validation;
  const CorpusOpener opener(config, tokenizer);
  std::vector<data::WeightedCorpus> training, validation;
  std::vector<std::string> sizes;
  std::vector<data::TextAccount> accounts;
  for (const auto& [weight, prefix] : data.blends.train) {
    if (weight == 0) continue;
    data::TextAccount& account = accounts.emplace_back(data::TextAccount{.unit = "document"});
    const auto source = opener.open(prefix, account.sources);
    account.read = source->documents();
    const data::Splits splits = data.blends.separate
                                    ? data::Splits{{0, source->documents()}}
                                    : data::split_documents(data.splits, source->documents());
    const auto train = opener.cut(source, splits.train);
    const auto held_out = opener.cut(source, use == Use::test ? splits.test : splits.validation);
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
    tokenizer::TextLoss loss;
    const auto source = opener.open(prefix, loss);
    loss.warn_if_large(prefix);
    validation.push_back({opener.cut(source, {0, source->documents()}), weight});
  }

  TaskData opened{data::SampleStream(training, derive(config.model.seed, "training"), shuffled)};
  const auto names = label_corpora(data.blends, apart);
  for (std::size_t i = 0; i < training.size(); ++i) {
    const data::Cursor& cursor = opened.training.state().cursors[i];
    opened.corpus_names.push_back(names.at(cursor.name));
    if (i < most_corpora_described)
      opened.description.push_back(
          fmt::format("{:5.1f}%  {}  ({})", 100 * cursor.share, cursor.name, sizes[i]));
    if (data.raw_text) opened.add_account(cursor.name, accounts[i]);
  }
  if (training.size() > most_corpora_described)
    opened.description.push_back(
        fmt::format("and {} more", training.size() - most_corpora_described));
  opened.validation = hold_out(config, use, validation, shuffled);
  for (HeldOut& part : opened.validation) part.name = names.at(part.stream.state().cursors[0].name);
  return opened;
}

class PretrainingTask : public Task {
 public:
  using Task::Task;

  void check_trainable() const override {
    if (config().pretraining.blends.train.empty())
      throw InputError(
          "the deck names no data: set model.data.data_prefix=[PREFIX] to pre-train, "
          "model.train_ds.src_file_name and tgt_file_name to translate, or model.data.train_ds to "
          "fine-tune");
    // Keys check their own values, but not a default that comes from model.seq_length.
    if (constexpr Index shortest = 4; config().source_length() < shortest)
      throw InputError("model.seq_length = {} leaves no room for text; it must be at least {}",
                       config().source_length(), shortest);
    const model::EncoderHeads& heads = config().model.heads;
    if (config().model.encoder_only && (!heads.masked_words || heads.labels > 0))
      throw InputError("BERT's pre-training needs model.masked_word_head, and no model.num_labels");
  }

  bool has_epochs() const override { return false; }

  std::string held_out_keys(Use use) const override {
    return Task::held_out_keys(use) + " and model.data.splits_string";
  }

  TaskData open(const tokenizer::Tokenizers& tokenizers) const override {
    return open_blend(config(), tokenizers.source, Use::validation);
  }

  std::vector<HeldOut> open_held_out(const tokenizer::Tokenizers& tokenizers,
                                     Use use) const override {
    return open_blend(config(), tokenizers.source, use).validation;
  }

  /// The sets are sized by their weights in the blend, so this is the mean over all their tokens.
  double overall_loss(const std::vector<SetResult>& results) const override {
    SetResult all;
    for (const SetResult& result : results) {
      all.summed_loss += result.summed_loss;
      all.targets += result.targets;
    }
    return all.loss();
  }
};

}  // namespace

std::unique_ptr<Task> make_pretraining_task(const deck::Config& config) {
  return std::make_unique<PretrainingTask>(config);
}

}  // namespace proa::tasks
