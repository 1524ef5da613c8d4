#include "data/task.hpp"

#include <cmath>
#include <limits>

#include "base/errors.hpp"
#include "base/words.hpp"
#include "data/splits.hpp"
#include "data/windowed_corpus.hpp"

namespace proa {
namespace {

constexpr std::size_t most_corpora_described = 32;

std::uint64_t stream_key(const Config& config, std::string_view use) {
  return derive(config.model.seed, use);
}

void add_validation(const Config& config, const std::vector<WeightedCorpus>& blend,
                    SampleStream::Order order, Task& task) {
  const Amount limit = config.trainer.validation_batches;
  const Index enough = limit.fraction
                           ? std::numeric_limits<Index>::max()
                           : static_cast<Index>(limit.value) * config.trainer.global_batch;
  Index available = 0;
  for (const WeightedCorpus& part : blend)
    available += part.corpus->count_samples(enough - available);
  task.validation_size =
      limit.fraction ? static_cast<Index>(std::ceil(limit.value * static_cast<double>(available)))
                     : available;
  if (task.validation_size > 0)
    task.validation.emplace(blend, stream_key(config, "validation"), order);
}

void require_positions(const ModelConfig& model, const StackConfig& stack, Index length,
                       std::string_view key) {
  if (length > model.longest_sequence(stack))
    throw InputError("{} = {} is more than model.max_position_embeddings = {}; make them equal",
                     key, length, model.max_positions);
}

}  // namespace

void require_positions_for_training(const Config& config) {
  const ModelConfig& model = config.model;
  const char* pairs = "model.train_ds.max_seq_length";
  require_positions(model, model.encoder, config.source_length(),
                    config.translates() ? pairs : "model.data.seq_length");
  require_positions(model, model.decoder, config.target_length(),
                    config.translates() ? pairs : "model.data.seq_length_dec");
}

TranslationText read_translation_text(const Config& config) {
  const TranslationConfig& data = config.translation;
  TranslationText text{read_pairs(data.train, "model.train_ds")};
  if (data.reverse) std::swap(text.training.sources, text.training.targets);
  if (!data.validation.sources.empty() || !data.validation.targets.empty())
    text.validation = read_pairs(data.validation, "model.validation_ds");
  return text;
}

Task translation_task(const Config& config, TranslationText text, const Tokenizer& tokenizer) {
  using Order = SampleStream::Order;
  const TranslationConfig& data = config.translation;
  const ModelConfig& model = config.model;
  require_positions_for_training(config);
  for (const StackConfig* stack : {&model.encoder, &model.decoder})
    if (!text.validation.sources.empty())
      require_positions(model, *stack, data.validation.longest,
                        "model.validation_ds.max_seq_length");
  const auto pairs =
      std::make_shared<ParallelText>(std::move(text.training), tokenizer, data.train.longest);
  Task task{SampleStream({{pairs}}, stream_key(config, "training"),
                         data.shuffle ? Order::shuffled : Order::as_stored)};
  task.epoch_size = pairs->slots();
  task.description = {fmt::format("{} from {}", counted(pairs->slots(), "pair"), pairs->name())};
  if (text.validation.sources.empty()) return task;

  task.validation_text = text.validation;
  add_validation(config,
                 {{std::make_shared<ParallelText>(std::move(text.validation), tokenizer,
                                                  data.validation.longest)}},
                 Order::as_stored, task);
  task.validation_text.sources.resize(task.validation_size);
  task.validation_text.targets.resize(task.validation_size);
  return task;
}

Task pretraining_task(const Config& config, const Tokenizer& tokenizer) {
  const PretrainingConfig& data = config.pretraining;
  require_positions_for_training(config);
  const auto noise = std::make_shared<const SpanCorruption>(data, tokenizer.special());

  double total_weight = 0;
  for (const WeightedPrefix& part : data.blend) total_weight += part.weight;
  std::vector<WeightedCorpus> training, validation;
  std::vector<std::string> description;
  for (const auto& [weight, prefix] : data.blend) {
    if (weight == 0) continue;
    const auto file = std::make_shared<const IndexedFile>(prefix);
    const Splits splits = split_documents(data.splits, file->documents());
    const auto train =
        std::make_shared<WindowedCorpus>(file, splits.train, noise, tokenizer.size());
    const auto held_out =
        std::make_shared<WindowedCorpus>(file, splits.validation, noise, tokenizer.size());
    if (train->tokens() <= 0)
      throw InputError(
          "model.data.splits_string = {} leaves nothing to train on in {}, which has {}",
          data.splits, prefix, counted(file->documents(), "document"));
    training.push_back({train, weight});
    if (held_out->tokens() > 0) validation.push_back({held_out, weight});
    if (description.size() < most_corpora_described)
      description.push_back(fmt::format("{:5.1f}%  {}  ({}{})", 100 * weight / total_weight, prefix,
                                        counted(train->tokens(), "token"),
                                        held_out->tokens() > 0 ? "" : ", none held out"));
  }
  if (training.size() > description.size())
    description.push_back(fmt::format("and {} more", training.size() - description.size()));

  Task task{SampleStream(training, stream_key(config, "training"), SampleStream::Order::shuffled)};
  task.description = std::move(description);
  add_validation(config, validation, SampleStream::Order::shuffled, task);
  return task;
}

}  // namespace proa
