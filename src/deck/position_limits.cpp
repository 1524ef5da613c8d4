#include "deck/position_limits.hpp"

#include "base/errors.hpp"

namespace proa::deck {

void require_positions(const model::ModelConfig& model, const model::StackConfig& stack,
                       Index length, std::string_view key) {
  if (length > model.longest_sequence(stack))
    throw InputError(
        "{} = {} is more than model.max_position_embeddings = {}; lower it, or in a model that is "
        "not pretrained raise that",
        key, length, model.max_positions);
}

void require_positions_for_training(const Config& config) {
  const model::ModelConfig& model = config.model;
  const SampleLengths lengths = config.sample_lengths();
  require_positions(model, model.encoder, lengths.source, lengths.source_key);
  require_positions(model, model.decoder, lengths.target, lengths.target_key);
}

}  // namespace proa::deck
