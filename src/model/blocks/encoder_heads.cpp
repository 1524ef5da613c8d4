#include "model/blocks/encoder_heads.hpp"

#include "kernels/ops/elementwise.hpp"

namespace proa::model {
namespace {

constexpr Activation hyperbolic{Nonlinearity::tanh};

LinearSpec head_layer(const StackConfig& stack, Index outputs) {
  return {stack.hidden, outputs, stack.init_deviation};
}

}  // namespace

MaskedWordHead::MaskedWordHead(ParameterSet& parameters, const ModelConfig& model,
                               EmbeddingRows rows)
    : activation_{model.encoder.activation().function},
      inputs_(parameters.share(model.encoder.hidden)),
      transform_(parameters, "head/transform", head_layer(model.encoder, model.encoder.hidden)),
      norm_(parameters, "head/norm", norm_of(model.encoder)),
      words_(parameters, model, rows) {}

Cost MaskedWordHead::cost(const Lengths& lengths) const {
  const double linear_work = static_cast<double>(lengths.target) * transform_.multiply_adds();
  return words_.cost(lengths) + Cost{.multiply_adds = linear_work, .linear = linear_work};
}

Tensor MaskedWordHead::forward(const Pass& pass, const Tensor& x, Saved& saved) const {
  saved.x = converted(pass.device, x.column_range(inputs_.first, inputs_.count), x.type());
  saved.before_activation = transform_.forward(pass, saved.x);
  const Tensor activated = pass.device.empty_like(x);
  activate(pass.device, activation_, saved.before_activation, {}, activated);
  Activations normalized{norm_.forward(pass, activated, saved.norm)};
  words_.forward(pass, normalized, saved.words);
  return normalized.outputs.token_losses;
}

Tensor MaskedWordHead::backward(const Pass& pass, const Saved& saved) const {
  const Device& device = pass.device;
  Activations d;
  words_.backward(pass, d, saved.words);
  const Tensor dy = norm_.backward(pass, d.hidden, saved.norm);
  activate_backward(device, activation_, saved.before_activation, {}, dy, dy);
  Tensor dx = device.zeros(dy.rows(), dy.columns(), dy.type());
  copy(device, transform_.backward(pass, dy, saved.x),
       dx.column_range(inputs_.first, inputs_.count));
  pass.tensor_ranks.all_reduce(dx).wait();
  return dx;
}

PooledHead::PooledHead(ParameterSet& parameters, const ModelConfig& model)
    : dropout_("head/pooler",
               model.heads.labels > 0
                   ? model.classifier_dropout.value_or(model.encoder.hidden_dropout)
                   : 0,
               Side::latent),
      pooler_(parameters, {"head/pooler"}, head_layer(model.encoder, model.encoder.hidden)) {
  if (model.heads.next_sentence)
    output_.emplace(parameters, "head/next_sentence", head_layer(model.encoder, 2));
  else if (model.heads.labels > 0)
    output_.emplace(parameters, "head/classifier", head_layer(model.encoder, model.heads.labels));
  const bool is_regression = !model.heads.next_sentence && model.heads.labels == 1;
  loss_ = make_loss(is_regression ? Prediction::score : Prediction::label, model);
}

void PooledHead::forward(const Pass& pass, const Tensor& x, Saved& saved) const {
  if (!output_) return;
  const Device& device = pass.device;
  saved.x = x;
  saved.before_tanh = pooler_.forward(pass, x);
  saved.pooled = device.empty_like(saved.before_tanh);
  activate(device, hyperbolic, saved.before_tanh, dropout(pass), saved.pooled);
  saved.loss_input = {.logits = output_->forward(pass, saved.pooled, DType::f32),
                      .targets = pass.batch.sequence_labels,
                      .training = pass.training};
  if (pass.observer) pass.observer("pooled_logits", saved.loss_input.logits);
  if (pass.batch.sequence_labels) saved.loss_output = loss_->forward(device, saved.loss_input);
}

Tensor PooledHead::backward(const Pass& pass, const Saved& saved) const {
  const Device& device = pass.device;
  const Tensor& scores = saved.loss_input.logits;
  const Tensor d_scores = device.empty(scores.rows(), scores.columns(), pass.precision);
  loss_->backward(device, saved.loss_input, saved.loss_output, pass.sample_loss_weight, d_scores);
  const Tensor d_pooled = output_.value().backward(pass, d_scores, saved.pooled);
  activate_backward(device, hyperbolic, saved.before_tanh, dropout(pass), d_pooled, d_pooled);
  return pooler_.backward(pass, d_pooled, saved.x);
}

EncoderHeadsBlock::EncoderHeadsBlock(ParameterSet& parameters, const ModelConfig& model,
                                     EmbeddingRows rows)
    : Block("head"), width_(model.encoder.hidden) {
  if (model.heads.masked_words) words_.emplace(parameters, model, rows);
  if (model.heads.pooler) pooled_.emplace(parameters, model);
}

Cost EncoderHeadsBlock::cost(const Lengths& lengths) const {
  return (words_ ? words_->cost(lengths) : Cost()) + (pooled_ ? pooled_->cost() : Cost());
}

void EncoderHeadsBlock::forward(const Pass& pass, Activations& x, std::any& storage) const {
  Saved& saved = storage.emplace<Saved>();
  const Batch& batch = pass.batch;
  if (pass.observer) pass.observer("encoder_output", x.hidden);
  if (words_ && batch.masked_rows)
    x.outputs.token_losses =
        words_->forward(pass, gather_rows(pass.device, x.hidden, batch.masked_rows), saved.words);
  if (pooled_)
    pooled_->forward(pass, gather_rows(pass.device, x.hidden, batch.first_rows), saved.pooled);
  x.outputs.sample_logits = saved.pooled.loss_input.logits;
  x.outputs.sample_losses = saved.pooled.loss_output.losses;
}

// The first token is never masked in training, so no row has two gradients.
void EncoderHeadsBlock::backward(const Pass& pass, Activations& d, const std::any& storage) const {
  const auto& saved = std::any_cast<const Saved&>(storage);
  const Batch& batch = pass.batch;
  d.hidden = pass.device.zeros(batch.source.tokens, width_, pass.precision);
  if (words_ && batch.masked_rows)
    scatter_rows(pass.device, words_->backward(pass, saved.words), batch.masked_rows, d.hidden);
  if (pooled_ && saved.pooled.loss_output.losses)
    scatter_rows(pass.device, pooled_->backward(pass, saved.pooled), batch.first_rows, d.hidden);
}

}  // namespace proa::model
