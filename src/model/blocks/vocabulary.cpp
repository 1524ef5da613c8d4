#include "model/blocks/vocabulary.hpp"

#include <cmath>

#include "kernels/ops/elementwise.hpp"
#include "kernels/ops/sinusoids.hpp"

namespace proa::model {
namespace {

ParameterSpec embedding_spec(const ModelConfig& model, const StackConfig& stack, const char* kind,
                             Index rows, Split split) {
  const bool shared = split == Split::rows ? model.share_embeddings : model.share_positions;
  const std::string owner = shared ? "" : stack.name + "/";
  return {owner + "embedding/" + kind + "/weight",
          {rows, stack.hidden},
          split,
          {model.embedding_deviation}};
}

ParameterSpec word_embedding(const ModelConfig& model, const StackConfig& stack, Index vocabulary) {
  ParameterSpec spec = embedding_spec(model, stack, "words", vocabulary, Split::rows);
  if (model.share_embeddings || stack.name == "decoder") spec.frozen_row = model.frozen_row;
  return spec;
}

ColumnLinear head_linear(ParameterSet& parameters, const ModelConfig& model, EmbeddingRows rows) {
  const StackConfig& decoder = model.decoder;
  const Index vocabulary = rows.decoder();
  // NeMo ties the head to the encoder's embedding, which makes sense only if the two stacks have
  // the same hidden size and vocabulary.
  const StackConfig& lender =
      model.encoder.hidden == decoder.hidden && rows.own_decoder == 0 ? model.encoder : decoder;
  const ParameterSpec own{
      "head/weight", {vocabulary, decoder.hidden}, Split::rows, {decoder.init_deviation}};
  ParameterBuffer& weight =
      parameters.declare(model.tie_head ? word_embedding(model, lender, vocabulary) : own);
  const ParameterSpec bias{"head/bias", {vocabulary}, Split::columns, {}, false};
  return {weight, model.head_bias ? &parameters.declare(bias) : nullptr};
}

}  // namespace

Embedding::Embedding(ParameterSet& parameters, const ModelConfig& model, const StackConfig& stack,
                     Index vocabulary, Side side)
    : Block(stack.name + "/embedding"),
      dropout_(name(), model.embedding_dropout, side),
      word_scale_(model.scale_embeddings ? std::sqrt(static_cast<float>(stack.hidden)) : 1),
      words_(parameters.declare(word_embedding(model, stack, vocabulary))),
      position_offset_(model.position_offset) {
  if (stack.positions == Positions::sinusoidal) sinusoids_ = stack.sinusoids;
  if (model.learns_positions(stack))
    positions_ = &parameters.declare(embedding_spec(
        model, stack, "positions", position_offset_ + model.max_positions, Split::none));
  if (model.segments > 0)
    segments_ =
        &parameters.declare(embedding_spec(model, stack, "segments", model.segments, Split::none));
  if (stack.embedding_norm) norm_.emplace(parameters, name() + "/norm", norm_of(stack));
}

Cost Embedding::cost(const Lengths& lengths) const {
  const auto values = static_cast<double>(lengths[dropout_.side] * words_.slice().whole_columns);
  return {.moved = (norm_ ? 24 : 16) * values,
          .all_reduced = values / 2,
          .kept_floats = norm_ ? values : 0};
}

void Embedding::forward(const Pass& pass, Activations& x, std::any& saved) const {
  const Device& device = pass.device;
  const Packed& tokens = pass.batch[dropout_.side];
  Tensor sum = device.zeros(tokens.tokens, words_.columns());
  add_embedding_rows(device, words_.current_value(), words_.slice().rows.first, tokens.words, sum);
  if (pass.tensor_ranks.size() > 1) {
    // Only one rank has each word's row, and that is in the model's precision. So nothing is lost.
    const Tensor rows = converted(device, sum, pass.precision);
    pass.tensor_ranks.all_reduce(rows).wait();
    sum = converted(device, rows, DType::f32);
  }
  sum = scaled(device, sum, word_scale_);
  if (positions_) {
    require(position_offset_ + tokens.reach <= positions_->value.rows(),
            "every position has a row of the embedding");
    add_embedding_rows(device, positions_->value, -position_offset_, tokens.positions, sum);
  }
  if (sinusoids_) add_sinusoids(device, tokens.positions.ids, sum, *sinusoids_);
  if (segments_) add_embedding_rows(device, segments_->value, 0, pass.batch.segments, sum);
  if (norm_) sum = norm_->forward(pass, sum, saved.emplace<NormLayer::Saved>());
  if (x.hidden && pass.observer) pass.observer("encoder_output", x.hidden);
  x.memory = x.hidden;
  x.hidden = converted(device, dropped(device, sum, pass.dropout(dropout_)), pass.precision);
}

void Embedding::backward(const Pass& pass, Activations& d, const std::any& saved) const {
  const Device& device = pass.device;
  const Packed& tokens = pass.batch[dropout_.side];
  Tensor d_sum = dropped(device, converted(device, d.hidden, DType::f32), pass.dropout(dropout_));
  if (norm_) d_sum = norm_->backward(pass, d_sum, std::any_cast<const NormLayer::Saved&>(saved));
  if (words_.has_gradient())
    add_embedding_rows_backward(device, scaled(device, d_sum, word_scale_),
                                words_.slice().rows.first, tokens.words,
                                words_.gradient_to_add_to(device));
  if (positions_)
    add_embedding_rows_backward(device, d_sum, -position_offset_, tokens.positions,
                                positions_->gradient);
  if (segments_)
    add_embedding_rows_backward(device, d_sum, 0, pass.batch.segments, segments_->gradient);
  d = {.hidden = d.memory};
}

Index loss_chunk(const ModelConfig& model, Index vocabulary, Index tensor_ranks) {
  constexpr Index most_logits = Index{1} << 28;
  return model.loss_chunk > 0 ? model.loss_chunk
                              : most_logits / divide_up(vocabulary, tensor_ranks);
}

struct Head::Saved {
  Tensor x;
  LossInput loss_input;
  LossOutput loss_output;
  /// If forward ran in chunks, it has already computed this gradient, and the rest is absent.
  Tensor dx;
};

Head::Head(ParameterSet& parameters, const ModelConfig& model, EmbeddingRows rows)
    : Block("head"),
      vocabulary_(rows.decoder()),
      width_(model.decoder.hidden),
      chunk_(loss_chunk(model, vocabulary_, parameters.tensor_ranks())),
      input_scale_(model.scale_output ? 1 / std::sqrt(static_cast<float>(width_)) : 1),
      linear_(head_linear(parameters, model, rows)),
      loss_(make_loss(Prediction::token, model)) {}

Cost Head::cost(const Lengths& lengths) const {
  const auto tokens = static_cast<double>(lengths.target);
  const double linear_work = tokens * linear_.multiply_adds();
  const double inputs = tokens * static_cast<double>(width_);
  return {.multiply_adds = linear_work,
          .linear = linear_work,
          .all_reduced = inputs / 2,
          .kept_values = inputs,
          .deferred = inputs,
          .logits = tokens * static_cast<double>(linear_.outputs().count)};
}

Tensor Head::score(const Pass& pass, const Tensor& x, const Tensor& labels, Saved& saved) const {
  saved.x = scaled(pass.device, x, input_scale_);
  saved.loss_input = {.logits = linear_.forward(pass, saved.x, DType::f32),
                      .targets = labels,
                      .shards = pass.shards(linear_.outputs(), vocabulary_),
                      .training = pass.training};
  if (pass.observer) pass.observer("logits", saved.loss_input.logits);
  saved.loss_output = loss_->forward(pass.device, saved.loss_input);
  return saved.loss_output.losses;
}

Tensor Head::differentiate(const Pass& pass, const Saved& saved) const {
  const Tensor& logits = saved.loss_input.logits;
  const Tensor d_logits = pass.precision == DType::f32
                              ? logits
                              : pass.device.empty(logits.rows(), logits.columns(), pass.precision);
  loss_->backward(pass.device, saved.loss_input, saved.loss_output, pass.loss_weight, d_logits);
  return scaled(pass.device, linear_.backward(pass, d_logits, saved.x), input_scale_);
}

void Head::forward(const Pass& pass, Activations& x, std::any& storage) const {
  auto& saved = storage.emplace<Saved>();
  const Index tokens = x.hidden.rows();
  if (tokens <= chunk_) {
    x.outputs.token_losses = score(pass, x.hidden, pass.batch.labels, saved);
    return;
  }
  x.outputs.token_losses = pass.device.empty(tokens, 1);
  if (pass.training) saved.dx = pass.device.empty_like(x.hidden);
  for (Index number = 0, chunks = divide_up(tokens, chunk_); number < chunks; ++number) {
    const auto rows = [share = even_share(tokens, chunks, number)](const Tensor& all) {
      return all.row_range(share.first, share.count);
    };
    Saved chunk;
    copy(pass.device, score(pass, rows(x.hidden), rows(pass.batch.labels), chunk),
         rows(x.outputs.token_losses));
    if (pass.training) copy(pass.device, differentiate(pass, chunk), rows(saved.dx));
  }
}

void Head::backward(const Pass& pass, Activations& d, const std::any& storage) const {
  const auto& saved = std::any_cast<const Saved&>(storage);
  d.hidden = saved.dx ? saved.dx : differentiate(pass, saved);
}

void Head::step(const Pass& pass, Activations& x, std::any& /*cache*/) const {
  x.outputs.logits = linear_.forward(pass, scaled(pass.device, x.hidden, input_scale_), DType::f32);
  x.outputs.logit_shards = pass.shards(linear_.outputs(), vocabulary_);
}

}  // namespace proa::model
