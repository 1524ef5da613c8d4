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
  using Keys = std::pair<const char*, const char*>;
  Keys keys{"model.data.seq_length", "model.data.seq_length_dec"};
  if (config.translates())
    keys = {"model.train_ds.max_seq_length", "model.train_ds.max_seq_length"};
  if (config.fine_tunes())
    keys = {"model.data.train_ds.max_seq_length", "model.data.train_ds.max_tgt_seq_length"};
  require_positions(model, model.encoder, config.source_length(), keys.first);
  require_positions(model, model.decoder, config.target_length(), keys.second);
}

}  // namespace proa::deck
