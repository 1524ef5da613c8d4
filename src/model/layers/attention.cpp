#include "model/layers/attention.hpp"

#include <algorithm>

#include "kernels/ops/elementwise.hpp"
#include "kernels/ops/head_scale.hpp"

namespace proa::model {
namespace {

std::vector<std::string> input_names(const std::string& name, Attends attends) {
  if (attends == Attends::memory) return {name + "/query"};
  return {name + "/query", name + "/key", name + "/value"};
}

}  // namespace

double attention_work(double queries, double keys, double width, bool causal) {
  // Starting a query costs about as much as this many keys, and a mask skips only whole tiles.
  constexpr double overhead = 48, tile = 64;
  return 2 * queries * width * (overhead + (causal ? std::min(keys, (keys + tile) / 2) : keys));
}

AttentionLayer::AttentionLayer(ParameterSet& parameters, const std::string& name, Side side,
                               const AttentionSpec& spec, StreamShape memory)
    : side_(side),
      key_side_(spec.attends == Attends::memory ? memory.side : side),
      attends_(spec.attends),
      heads_(parameters.share(spec.heads)),
      all_heads_(spec.heads),
      head_size_(spec.head_size),
      rotary_(spec.rotary),
      key_bias_matters_(spec.key_bias_matters()),
      scale_(spec.score_scale),
      dropout_(name + "/weights", spec.dropout, side),
      from_input_(parameters, input_names(name, attends_),
                  branch_input(spec.init, spec.width, all_heads_ * head_size_)),
      output_(parameters, name + "/output",
              branch_output(spec.init, all_heads_ * head_size_, spec.width)),
      bias_(make_position_bias(parameters, spec)) {
  if (attends_ == Attends::memory)
    from_memory_.emplace(parameters, std::vector{name + "/key", name + "/value"},
                         LinearSpec{.inputs = memory.width,
                                    .outputs = all_heads_ * head_size_,
                                    .deviation = spec.init.input_deviation,
                                    .bias = spec.init.bias});
  if (spec.head_scale)
    head_scale_ =
        &parameters.declare({name + "/head_scale", {all_heads_}, Split::columns, {.constant = 1}});
}

Cost AttentionLayer::cost(const Lengths& lengths) const {
  const auto queries = static_cast<double>(lengths[side_]);
  const auto keys = static_cast<double>(lengths[key_side_]);
  const auto own_width = static_cast<double>(heads_.count * head_size_);
  const auto width = static_cast<double>(all_heads_ * head_size_);
  const double of_memory = from_memory_ ? keys * from_memory_->multiply_adds() : 0;
  const double linear_work =
      queries * (from_input_.multiply_adds() + output_.multiply_adds()) + of_memory;
  return {.multiply_adds = linear_work + 2 * queries * keys * width,
          .linear = linear_work,
          .attention = attention_work(queries, keys, width, attends_ == Attends::earlier),
          .all_reduced = of_memory / (4 * width),
          .kept_values = ((head_scale_ ? 3 : 2) * queries + 2 * keys) * own_width,
          .kept_floats = queries * static_cast<double>(heads_.count),
          .deferred = 2 * (queries + keys) * own_width};
}

AttentionLayer::Projections AttentionLayer::parts_of(const Tensor& whole,
                                                     const Tensor& from_memory) const {
  const Index width = heads_.count * head_size_;
  return {whole, whole.column_range(0, width),
          from_memory_ ? from_memory : whole.column_range(width, 2 * width)};
}

void AttentionLayer::rotate(const Pass& pass, const Projections& parts, Turn turn) const {
  if (!rotary_) return;
  const Tensor queries_and_keys = parts.whole.column_range(0, 2 * parts.q.columns());
  rotate_heads(pass.device, pass.batch[side_].positions.ids, head_size_, turn, queries_and_keys);
}

AttentionLayer::Projections AttentionLayer::project(const Pass& pass, const Tensor& x,
                                                    const Tensor& memory) const {
  const Tensor whole = from_input_.forward(pass, x);
  Projections parts =
      parts_of(whole, from_memory_ && memory ? from_memory_->forward(pass, memory) : Tensor());
  rotate(pass, parts, Turn::forward);
  return parts;
}

Attention AttentionLayer::describe(const Pass& pass, const Projections& parts,
                                   const Sequences& keys) const {
  const Index width = parts.q.columns();
  Attention attention{.q = parts.q,
                      .k = parts.kv.column_range(0, width),
                      .v = parts.kv.column_range(width, width),
                      .queries = pass.batch[side_].sequences,
                      .keys = keys,
                      .heads = heads_.count,
                      .scale = scale_,
                      .causal = attends_ == Attends::earlier,
                      .dropout = pass.dropout(dropout_, heads_.first)};
  if (bias_) {
    const Index reach = std::max(pass.batch[side_].reach, keys.longest);
    attention.bias = pass.device.empty(heads_.count, 2 * reach - 1);
    bias_->forward(pass.device, attention.bias);
  }
  return attention;
}

Tensor AttentionLayer::finish(const Pass& pass, Saved& saved) const {
  saved.attended = attend(pass.device, saved.attention);
  saved.before_output = head_scale_
                            ? scale_heads(pass.device, head_scale_->value, saved.attended.output)
                            : saved.attended.output;
  return output_.forward(pass, saved.before_output);
}

Tensor AttentionLayer::forward(const Pass& pass, const Tensor& x, const Tensor& memory,
                               Saved& saved) const {
  saved.x = x;
  if (from_memory_) saved.memory = memory;
  saved.attention = describe(pass, project(pass, x, memory), pass.batch[key_side_].sequences);
  return finish(pass, saved);
}

Tensor AttentionLayer::backward(const Pass& pass, const Tensor& dy, Tensor& d_memory,
                                const Saved& saved) const {
  const Device& device = pass.device;
  const Attention& attention = saved.attention;
  Tensor d_attended =
      output_.backward(pass, dy, saved.before_output, BiasGradient::summed_by_caller);
  if (head_scale_) {
    scale_heads_backward(device, saved.attended.output, d_attended, head_scale_->gradient);
    d_attended = scale_heads(device, head_scale_->value, d_attended);
  }

  const Index width = attention.q.columns();
  const Projections d =
      parts_of(device.empty(dy.rows(), attention.q.stride(), dy.type()),
               from_memory_ ? device.empty(attention.k.rows(), 2 * width, dy.type()) : Tensor());
  const Tensor d_bias = bias_ && bias_->learns() ? device.empty_like(attention.bias) : Tensor();
  attend_backward(device, attention, saved.attended, d_attended,
                  {d.q, d.kv.column_range(0, width), d.kv.column_range(width, width), d_bias});
  if (d_bias) bias_->backward(device, d_bias);
  rotate(pass, d, Turn::back);

  Tensor dx = from_input_.backward(pass, d.whole, saved.x);
  if (from_memory_) {
    const Tensor part = from_memory_->backward(pass, d.kv, saved.memory);
    d_memory = d_memory ? added(device, d_memory, part) : part;
  }
  // If the key bias cannot change the loss, its gradient is only rounding error. That differs
  // between layouts, and an adaptive optimiser would blow it up.
  if (!key_bias_matters_ && from_memory_) from_memory_->discard_bias_gradient(pass, 0);
  if (!key_bias_matters_ && !from_memory_) from_input_.discard_bias_gradient(pass, 1);
  return dx;
}

Tensor AttentionLayer::step(const Pass& pass, const Tensor& x, const Tensor& memory,
                            Tensor& cache) const {
  Projections parts = project(pass, x, memory);
  const CachePlan& plan = pass.batch.cache;
  if (!cache)
    cache = from_memory_ ? parts.kv : pass.device.empty(plan.rows, parts.kv.columns(), x.type());
  if (!from_memory_ && plan.moves) move_rows(pass.device, plan.moves, cache);
  if (!from_memory_) scatter_rows(pass.device, parts.kv, plan.new_rows, cache);
  parts.kv = cache;
  Saved saved;
  saved.attention =
      describe(pass, parts, from_memory_ ? pass.batch[key_side_].sequences : plan.sequences);
  return finish(pass, saved);
}

}  // namespace proa::model
