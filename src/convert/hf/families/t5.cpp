#include "convert/hf/families/t5.hpp"

#include <cmath>

#include "base/words.hpp"
#include "convert/hf/activations.hpp"

namespace proa::convert {

namespace {

using Json = nlohmann::json;

/// # stands for the MLP's index in its block: 1 in the encoder, and 2 in the decoder, where it
/// follows the cross-attention.
const LayerNames layer_names{
    {"embedding/words", "shared"},
    {"relative_bias", "STACK.block.0.layer.0.SelfAttention.relative_attention_bias"},
    {"final_norm", "STACK.final_layer_norm"},
    {"head", "lm_head"},
    {"self_attention/query", "0.SelfAttention.q"},
    {"self_attention/key", "0.SelfAttention.k"},
    {"self_attention/value", "0.SelfAttention.v"},
    {"self_attention/output", "0.SelfAttention.o"},
    {"self_attention/norm", "0.layer_norm"},
    {"cross_attention/query", "1.EncDecAttention.q"},
    {"cross_attention/key", "1.EncDecAttention.k"},
    {"cross_attention/value", "1.EncDecAttention.v"},
    {"cross_attention/output", "1.EncDecAttention.o"},
    {"cross_attention/norm", "1.layer_norm"},
    {"mlp/gate", "#.DenseReluDense.wi_0"},
    {"mlp/up", "#.DenseReluDense.wi"},
    {"mlp/down", "#.DenseReluDense.wo"},
    {"mlp/norm", "#.layer_norm"},
};

/// In transformers' T5 one switch both ties the head and scales its input.
bool has_tied_t5_head(const model::ModelConfig& model) {
  return model.tie_head && model.scale_output && model.transformers_type != "mt5";
}

io::TensorToWrite divided_by_root(io::TensorToWrite tensor, Index number) {
  tensor.values = [read = tensor.values, factor = 1 / std::sqrt(static_cast<float>(number))] {
    std::vector<float> values = read();
    for (float& value : values) value *= factor;
    return values;
  };
  return tensor;
}

}  // namespace

std::vector<std::string> T5Family::model_types() const { return {"t5", "mt5"}; }

std::string T5Family::usual_tokenizer(const std::string& /*model_type*/) const {
  return "T5Tokenizer";
}

std::vector<std::string> T5Family::unused_tensors(const model::ModelConfig& /*model*/) const {
  return {"decoder.block.0.layer.1.EncDecAttention.relative_attention_bias.weight"};
}

void T5Family::read_config(ConfigReader& reader) const {
  const bool multilingual = reader.config().at("model_type") != "t5";
  reader.set("encoder.num_layers", reader.given("num_layers", multilingual ? 8 : 6));
  reader.set("decoder.num_layers",
             reader.given("num_decoder_layers", reader.given("num_layers", multilingual ? 8 : 6)));
  reader.set_both("hidden_size", reader.given("d_model", 512));
  reader.set_both("ffn_hidden_size", reader.given("d_ff", multilingual ? 1024 : 2048));
  reader.set_both("num_attention_heads", reader.given("num_heads", multilingual ? 6 : 8));
  reader.set_both("kv_channels", reader.given("d_kv", 64));
  reader.set_both("normalization", "rmsnorm");
  reader.set_both("layernorm_epsilon", reader.given("layer_norm_epsilon", 1e-6));
  reader.set_both("position_embedding_type", "relative");
  reader.set_both("relative_attention_num_buckets",
                  reader.given("relative_attention_num_buckets", 32));
  reader.set_both("relative_attention_max_distance",
                  reader.given("relative_attention_max_distance", 128));
  for (const char* key : {"bias", "normalize_attention_scores", "apply_query_key_layer_scaling"})
    reader.set_both(key, false);
  for (const char* key : {"hidden_dropout", "attention_dropout", "ffn_dropout"})
    reader.set_both(key, reader.given("dropout_rate", 0.1));
  reader.set_both("final_dropout", true);
  const std::string projection =
      reader.given("feed_forward_proj", multilingual ? "gated-gelu" : "relu");
  reader.set_activation(
      reader.given("dense_act_fn", projection == "gated-gelu"
                                       ? "gelu_new"
                                       : projection.substr(projection.find('-') + 1)),
      reader.given("is_gated_act", projection.starts_with("gated-")));
  reader.set_tied_head();
  reader.set("tokens_head_bias", false);
  const Json is_scaled =
      reader.given("scale_decoder_outputs", reader.given("tie_word_embeddings", true));
  reader.set("scale_decoder_outputs",
             reader.config().at("model_type") == "mt5" ? Json(false) : is_scaled);
  if (multilingual) reader.set("transformers_model_type", reader.config().at("model_type"));
  // The first is for new weights only, and the second is not read by transformers either.
  reader.config().without_effect({"initializer_factor", "n_positions"});
}

std::vector<std::string> T5Family::tensor_names(const std::string& parameter,
                                                const model::ModelConfig& model) const {
  std::string name = translate_name(parameter, layer_names, "STACK.block.#.layer.");
  name = replaced(name, "#", parameter.starts_with("decoder") ? "2" : "1");
  if (model.encoder.activation().gated) name = replaced(name, ".wi.", ".wi_1.");
  std::vector<std::string> names;
  if (parameter == "embedding/words/weight") names = embedding_aliases(model);
  names.insert(names.begin(), name);
  return names;
}

std::string T5Family::with_prefix(const std::string& name) const { return name; }

std::optional<std::string> T5Family::export_type(const model::ModelConfig& model) const {
  if (model.encoder_only || model.encoder.positions != model::Positions::relative)
    return std::nullopt;
  return model.transformers_type == "mt5" ? "mt5" : "t5";
}

void T5Family::check_export(const model::ModelConfig& model, ExportCheck& check) const {
  const model::StackConfig& encoder = model.encoder;
  const model::StackConfig& decoder = model.decoder;
  for (const model::StackConfig* stack : {&encoder, &decoder}) {
    check.require_design(*stack, {.positions = model::Positions::relative,
                                  .block_type = model::BlockType::pre_ln,
                                  .normalization = model::Normalization::rmsnorm,
                                  .bias = false,
                                  .embedding_norm = false});
    check.require(!stack->layer_scaling || stack->layers == 1,
                  stack->name + ".apply_query_key_layer_scaling", "= false");
  }
  check.require(decoder.bias_self_attention_only,
                "decoder.relative_position_bias_self_attention_only", "= true");
  check.require_matching_stacks(model);
  check.require(!model.scale_embeddings, "scale_embeddings", "= false");
  const bool is_umt5 = model.transformers_type == "umt5";
  for (const model::StackConfig* stack : {&encoder, &decoder})
    check.require(stack->bias_per_layer == is_umt5, stack->name + ".relative_attention_per_layer",
                  is_umt5 ? "= true" : "= false");
  check.require(!model.head_bias, "tokens_head_bias", "= false");
  check.require_alike(encoder.feed_forward == decoder.feed_forward, "ffn_hidden_size");
  check.require_alike(encoder.heads == decoder.heads, "num_attention_heads");
  check.require_alike(encoder.head_size == decoder.head_size, "kv_channels");
  check.require_alike(encoder.norm_epsilon == decoder.norm_epsilon, "layernorm_epsilon");
  check.require_alike(encoder.buckets == decoder.buckets, "relative_attention_num_buckets");
  check.require_alike(encoder.max_distance == decoder.max_distance,
                      "relative_attention_max_distance");
}

Json T5Family::write_config(const PretrainedModel& source) const {
  const model::ModelConfig& model = source.config.model;
  const model::StackConfig& stack = model.encoder;
  const auto [function, gated] = stack.activation();
  // transformers' "gated-gelu" means the tanh form, so the exact GELU needs its other name.
  const std::string activation =
      function == Nonlinearity::gelu_erf ? "gelu_python" : hf_activation(function);
  return {{"architectures",
           {model.transformers_type == "mt5" ? "MT5ForConditionalGeneration"
                                             : "T5ForConditionalGeneration"}},
          {"num_layers", stack.layers},
          {"num_decoder_layers", model.decoder.layers},
          {"d_model", stack.hidden},
          {"d_ff", stack.feed_forward},
          {"num_heads", stack.heads},
          {"d_kv", stack.head_size},
          {"layer_norm_epsilon", stack.norm_epsilon},
          {"relative_attention_num_buckets", stack.buckets},
          {"relative_attention_max_distance", stack.max_distance},
          {"dropout_rate", stack.hidden_dropout},
          {"feed_forward_proj", gated ? "gated-" + replaced(activation, "_new", "") : activation},
          {"tie_word_embeddings", has_tied_t5_head(model)}};
}

std::vector<io::TensorToWrite> T5Family::export_tensors(const PretrainedModel& source) const {
  const model::ModelConfig& model = source.config.model;
  Weights weights = source.weights;
  if (model.tie_head && !has_tied_t5_head(model))
    weights["head/weight"] = weights.at("embedding/words/weight");
  std::vector<io::TensorToWrite> tensors;
  for (const auto& [name, weight] : weights) {
    io::TensorToWrite tensor = exported(name, weight, model);
    const model::StackConfig& stack = name.starts_with("decoder") ? model.decoder : model.encoder;
    // T5 does not scale its attention scores, so that factor is folded into the query weights.
    if (stack.normalize_scores && name.ends_with("query/weight"))
      tensor = divided_by_root(tensor, stack.head_size);
    if (model.scale_output && name == "head/weight")
      tensor = divided_by_root(tensor, model.decoder.hidden);
    tensors.push_back(std::move(tensor));
  }
  return tensors;
}

const HfFamily& t5_family() {
  static const T5Family family;
  return family;
}

}  // namespace proa::convert
