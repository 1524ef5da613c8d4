#include "tasks/task.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/errors.hpp"
#include "base/words.hpp"
#include "data/pairs/parallel_text.hpp"
#include "data/pairs/stored_pairs.hpp"
#include "deck/position_limits.hpp"
#include "kernels/runtime/hash.hpp"

namespace proa::tasks {
namespace {

using Order = data::SampleStream::Order;
using Corpora = std::vector<std::shared_ptr<const data::Corpus>>;

void require_one_for_each_pair(const deck::TranslationConfig& data, Index count,
                               const std::string& section) {
  const Index pairs =
      std::max(std::ssize(data.source_languages), std::ssize(data.target_languages));
  if (data.multilingual && count != pairs)
    throw InputError(
        "model.src_language and tgt_language make {}, but {} has data for {}; list one corpus for "
        "each, in their order",
        counted(pairs, "language pair"), section, count);
}

data::PairFormat format_of(const deck::TranslationConfig& data,
                           const tokenizer::Tokenizers& tokenizers, const data::AlignedFiles& files,
                           std::size_t corpus) {
  return {tokenizers, files.longest,
          data::language_tag(tokenizers.source, data.target_language(corpus))};
}

/// Names each corpus for metrics: by its language pair if multilingual, else by the end of its
/// path.
std::vector<std::string> corpus_names(const deck::TranslationConfig& data,
                                      const std::vector<std::string>& paths) {
  const auto by_path = short_names(paths);
  std::map<std::string, int> uses;
  std::vector<std::string> names;
  for (std::size_t i = 0; i < paths.size(); ++i) {
    const std::string name = data.multilingual
                                 ? data.source_language(i) + "-" + data.target_language(i)
                                 : by_path.at(paths[i]);
    names.push_back(++uses[name] == 1 ? name : fmt::format("{}.{}", name, uses[name]));
  }
  return names;
}

std::vector<data::TarredSet> tarred_sets(const deck::TranslationConfig& data) {
  const std::size_t lists = data.tar_files.size();
  const std::size_t count =
      data.tar_metadata.empty() ? (data.multilingual ? lists : 1) : data.tar_metadata.size();
  if (count > 1 && lists > 0 && lists != count)
    throw InputError(
        "model.train_ds.metadata_file names {}, so tar_files must have as many entries, not {}",
        counted(std::ssize(data.tar_metadata), "set"), lists);
  std::vector<data::TarredSet> sets(count, {.reversed = data.reverse});
  for (std::size_t i = 0; i < data.tar_metadata.size(); ++i)
    sets[i].metadata = data.tar_metadata[i];
  for (std::size_t i = 0; i < lists; ++i)
    std::ranges::copy(data.tar_files[i], std::back_inserter(sets[i % count].tars));
  return sets;
}

/// Opens the training corpora, and appends a description of each one's size to `sizes`.
Corpora open_training(const deck::TranslationConfig& data,
                      const std::vector<data::AlignedText>& texts,
                      const tokenizer::Tokenizers& tokenizers, std::vector<std::string>& sizes) {
  Corpora corpora;
  const auto format = [&] { return format_of(data, tokenizers, data.train, corpora.size()); };
  if (data.reads_tars()) {
    for (const data::TarredSet& set : tarred_sets(data))
      sizes.push_back(
          with_commas(corpora.emplace_back(data::open_tarred_pairs(set, format()))->slots()) +
          " batches");
  } else if (data.storage == deck::PairStorage::bin_memmap) {
    data::require_file_pairs(data.train);
    for (std::size_t i = 0; i < data.train.sources.size(); ++i) {
      std::string source = data.train.sources[i], target = data.train.targets[i];
      if (data.reverse) std::swap(source, target);
      sizes.push_back(
          counted(corpora.emplace_back(data::open_indexed_pairs(source, target, format()))->slots(),
                  "pair"));
    }
  }
  for (const data::AlignedText& text : texts) {
    const auto pairs = data.batched()
                           ? std::make_shared<data::ParallelText>(
                                 text, format(), data.train.cleaning, data.tokens_in_batch())
                           : std::make_shared<data::ParallelText>(text, format(), data::Cleaning());
    corpora.push_back(pairs);
    sizes.push_back(counted(pairs->pairs(), "pair"));
    if (data.batched()) sizes.back() += fmt::format(" in {} batches", with_commas(pairs->slots()));
    if (pairs->pairs() < text.pairs)
      sizes.back() +=
          fmt::format(", with {} dropped by clean", with_commas(text.pairs - pairs->pairs()));
  }
  require_one_for_each_pair(data, std::ssize(corpora), data.train.section);
  return corpora;
}

std::vector<double> weights_of(const deck::TranslationConfig& data, const Corpora& corpora) {
  if (data.sampling == deck::PairSampling::given ||
      (!data.batched() && !data.probabilities.empty())) {
    if (data.probabilities.size() != corpora.size() || std::ranges::max(data.probabilities) == 0)
      throw InputError(
          "model.train_ds.concat_sampling_probabilities must give {}, one for each corpus and not "
          "all zero",
          counted(std::ssize(corpora), "number"));
    return data.probabilities;
  }
  std::vector<double> weights;
  for (const auto& corpus : corpora)
    weights.push_back(data.sampling == deck::PairSampling::round_robin
                          ? 1
                          : std::pow(static_cast<double>(corpus->slots()), 1 / data.temperature));
  return weights;
}

std::vector<HeldOut> hold_out_pairs(const deck::Config& config, Use use,
                                    const std::vector<data::AlignedText>& texts,
                                    const tokenizer::Tokenizers& tokenizers) {
  const deck::TranslationConfig& data = config.translation;
  const data::AlignedFiles& files = use == Use::test ? data.test : data.validation;
  if (texts.empty()) return {};
  require_one_for_each_pair(data, std::ssize(texts), files.section);
  for (const model::StackConfig* stack : {&config.model.encoder, &config.model.decoder})
    deck::require_positions(config.model, *stack, files.longest, files.section + ".max_seq_length");
  std::vector<std::shared_ptr<const data::ParallelText>> sets;
  std::vector<data::WeightedCorpus> blend;
  for (const data::AlignedText& text : texts)
    blend.push_back({sets.emplace_back(std::make_shared<data::ParallelText>(
        text, format_of(data, tokenizers, files, sets.size()), files.cleaning))});
  std::vector<HeldOut> parts = hold_out(config, use, blend, Order::as_stored);
  const std::vector<std::string> names = corpus_names(data, files.sources);
  for (std::size_t i = 0; i < parts.size(); ++i) {
    HeldOut& part = parts[i];
    if (parts.size() > 1) part.name = names[i];
    part.language = data.target_language(i);
    part.reference_path = files.targets[i];
    for (Index number = 0; number < part.size; ++number) {
      const Index line = part.lines.emplace_back(sets[i]->line_of(number));
      part.sources.push_back(texts[i].source->line(line));
      part.references.push_back(texts[i].target->line(line));
    }
  }
  return parts;
}

TaskData open_pairs(const deck::Config& config, const std::vector<data::AlignedText>& training_text,
                    const tokenizer::Tokenizers& tokenizers) {
  const deck::TranslationConfig& data = config.translation;
  std::vector<std::string> sizes, paths;
  const Corpora corpora = open_training(data, training_text, tokenizers, sizes);
  const std::vector<double> weights = weights_of(data, corpora);
  std::vector<data::WeightedCorpus> blend;
  for (std::size_t i = 0; i < corpora.size(); ++i) {
    paths.push_back(corpora[i]->name());
    if (weights[i] > 0) blend.push_back({corpora[i], weights[i]});
  }
  TaskData opened{data::SampleStream(blend, derive(config.model.seed, "training"),
                                     data.shuffle ? Order::shuffled : Order::as_stored)};
  const std::vector<std::string> names = corpus_names(data, paths);
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  for (std::size_t i = 0; i < corpora.size(); ++i) {
    if (weights[i] == 0) continue;
    opened.epoch_size += corpora[i]->slots();
    opened.description.push_back(fmt::format("{} from {}", sizes[i], paths[i]));
    if (corpora.size() == 1) continue;
    opened.corpus_names.push_back(names[i]);
    opened.description.back().insert(
        0, fmt::format("{:5.1f}%  {}: ", 100 * weights[i] / total, names[i]));
  }
  return opened;
}

class TranslationTask : public Task {
 public:
  using Task::Task;

  void open_text() override {
    const deck::TranslationConfig& data = config().translation;
    if (data.reads_text()) training_text_ = data::open_aligned(data.train);
    if (data.reverse)
      for (data::AlignedText& pairs : training_text_) std::swap(pairs.source, pairs.target);
    if (data.validation.named()) validation_text_ = data::open_aligned(data.validation);
  }

  TaskData open(const tokenizer::Tokenizers& tokenizers) const override {
    TaskData opened = open_pairs(config(), training_text_, tokenizers);
    opened.validation = hold_out_pairs(config(), Use::validation, validation_text_, tokenizers);
    return opened;
  }

  std::vector<HeldOut> open_held_out(const tokenizer::Tokenizers& tokenizers,
                                     Use use) const override {
    const deck::TranslationConfig& data = config().translation;
    const data::AlignedFiles& files = use == Use::test ? data.test : data.validation;
    return hold_out_pairs(config(), use, data::open_aligned(files), tokenizers);
  }

  std::vector<std::string> score_names() const override { return {"bleu"}; }

  /// BLEU is against the reference file's own text, not against its tokens decoded again.
  void score(const HeldOut& set, SetResult& result) const override {
    const auto bleu = scores::corpus_bleu(result.outputs, {set.references},
                                          scores::bleu_tokenizer_for(set.language));
    result.scores = {{"bleu", bleu.score}};
  }

 private:
  std::vector<data::AlignedText> training_text_;
  std::vector<data::AlignedText> validation_text_;
};

}  // namespace

std::unique_ptr<Task> make_translation_task(const deck::Config& config) {
  return std::make_unique<TranslationTask>(config);
}

}  // namespace proa::tasks
