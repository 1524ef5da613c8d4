#include "data/task.hpp"

#include <cmath>
#include <limits>

#include "base/errors.hpp"
#include "base/words.hpp"
#include "kernels/hash.hpp"

namespace proa {
namespace {

void require_positions(const ModelConfig& model, const StackConfig& stack, Index length,
                       std::string_view key) {
  if (length > model.longest_sequence(stack))
    throw InputError("{} = {} is more than model.max_position_embeddings = {}; make them equal",
                     key, length, model.max_positions);
}

}  // namespace

std::vector<HeldOut> hold_out(const Config& config, const std::vector<WeightedCorpus>& blend,
                              SampleStream::Order order) {
  const Amount limit = config.trainer.validation_batches;
  double total_weight = 0;
  for (const WeightedCorpus& part : blend) total_weight += part.weight;
  std::vector<HeldOut> parts;
  for (const auto& [corpus, weight] : blend) {
    const double whole =
        limit.fraction
            ? static_cast<double>(corpus->count_samples(std::numeric_limits<Index>::max()))
            : static_cast<double>(config.trainer.global_batch) * weight / total_weight;
    const Index size = corpus->count_samples(static_cast<Index>(std::ceil(limit.value * whole)));
    const std::uint64_t key =
        derive(derive(config.model.seed, "validation"), corpus->fingerprint());
    if (size > 0) parts.push_back({SampleStream({{corpus}}, key, order), size});
  }
  return parts;
}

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
  for (const StackConfig* stack : {&model.encoder, &model.decoder})
    if (!text.validation.sources.empty())
      require_positions(model, *stack, data.validation.longest,
                        "model.validation_ds.max_seq_length");
  const auto pairs =
      std::make_shared<ParallelText>(std::move(text.training), tokenizer, data.train.longest);
  Task task{SampleStream({{pairs}}, derive(config.model.seed, "training"),
                         data.shuffle ? Order::shuffled : Order::as_stored)};
  task.epoch_size = pairs->slots();
  task.description = {fmt::format("{} from {}", counted(pairs->slots(), "pair"), pairs->name())};
  if (text.validation.sources.empty()) return task;

  const auto held_out = std::make_shared<ParallelText>(std::move(text.validation), tokenizer,
                                                       data.validation.longest);
  task.validation = hold_out(config, {{held_out}}, Order::as_stored);
  if (task.validation.empty()) return task;
  task.validation_text = held_out->pairs();
  task.validation_text.sources.resize(task.validation.front().size);
  task.validation_text.targets.resize(task.validation.front().size);
  return task;
}

}  // namespace proa
