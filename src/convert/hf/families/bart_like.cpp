#include "convert/hf/families/bart_like.hpp"

#include "base/console.hpp"
#include "convert/hf/activations.hpp"

namespace proa::convert {
namespace {

using Json = nlohmann::json;

const LayerNames layer_names{
    {"embedding/words", "shared"},
    {"embedding/positions", "STACK.embed_positions"},
    {"embedding/norm", "STACK.layernorm_embedding"},
    {"final_norm", "STACK.layer_norm"},
    {"head", "lm_head"},
    {"self_attention/query", "self_attn.q_proj"},
    {"self_attention/key", "self_attn.k_proj"},
    {"self_attention/value", "self_attn.v_proj"},
    {"self_attention/output", "self_attn.out_proj"},
    {"self_attention/norm", "self_attn_layer_norm"},
    {"cross_attention/query", "encoder_attn.q_proj"},
    {"cross_attention/key", "encoder_attn.k_proj"},
    {"cross_attention/value", "encoder_attn.v_proj"},
    {"cross_attention/output", "encoder_attn.out_proj"},
    {"cross_attention/norm", "encoder_attn_layer_norm"},
    {"mlp/up", "fc1"},
    {"mlp/down", "fc2"},
    {"mlp/norm", "final_layer_norm"},
};

}  // namespace

void BartLikeFamily::read_config(ConfigReader& reader) const {
  const SettingsFile& config = reader.config();
  const auto given = [&](const char* key, const Json& fallback) {
    return config.given(key, design_.defaults.value(key, fallback));
  };
  for (const std::string stack : {"encoder", "decoder"}) {
    reader.set(stack + ".num_layers", config.at(stack + "_layers"));
    reader.set(stack + ".ffn_hidden_size", config.at(stack + "_ffn_dim"));
    reader.set(stack + ".num_attention_heads", config.at(stack + "_attention_heads"));
    // LayerDrop acts only in training, and proa trains without it.
    if (const Json rate = config.given(stack + "_layerdrop", 0); rate != 0)
      note("Note: without effect here, in {}: {}_layerdrop = {}", config.origin(), stack,
           rate.dump());
  }
  const LayerDesign& layers = design_.layers;
  reader.set_both("hidden_size", config.at("d_model"));
  reader.set_both("transformer_block_type",
                  layers.block_type == model::BlockType::post_ln ? "post_ln" : "pre_ln");
  reader.set_both("embedding_norm", layers.embedding_norm);
  reader.set_both("init_method_std", given("init_std", 0.02));
  reader.set_both("hidden_dropout", given("dropout", 0.1));
  reader.set_both("attention_dropout", given("attention_dropout", 0.0));
  reader.set_both("ffn_dropout", given("activation_dropout", 0.0));
  reader.set_activation(given("activation_function", "gelu"), false);
  reader.set_tied_head();
  reader.set("scale_embeddings", given("scale_embedding", false));
  reader.set("tokens_head_bias", reader.tensors().has("final_logits_bias"));
  reader.set("share_position_embeddings", false);
  reader.set("position_offset", design_.unused_positions);
  if (layers.positions == model::Positions::sinusoidal) {
    reader.set_both("position_embedding_type", "sinusoidal");
    reader.set_both("sinusoid_style",
                    design_.sinusoids == SinusoidStyle::fairseq ? "fairseq" : "original");
  }
  for (const char* key : {"seq_length", "max_position_embeddings", "data.seq_length_dec"})
    reader.set(key, given("max_position_embeddings", 1024));
  reader.set("data.dataset_type", "bart");
  reader.set("transformers_model_type", design_.model_type);
  // Early versions of transformers had one class for all these families, and these chose among
  // them.
  config.without_effect({"normalize_before", "normalize_embedding", "add_final_layer_norm",
                         "add_bias_logits", "static_position_embeddings", "extra_pos_embeddings",
                         "num_hidden_layers"});
}

std::vector<std::string> BartLikeFamily::unused_tensors(const model::ModelConfig& /*model*/) const {
  std::vector<std::string> names{"encoder.version", "decoder.version"};
  if (design_.layers.positions != model::Positions::sinusoidal) return names;
  for (const std::string stack : {"encoder", "decoder"})
    for (const char* table : {".embed_positions.weight", ".embed_positions.weights"})
      names.push_back(stack + table);
  return names;
}

std::vector<std::string> BartLikeFamily::tensor_names(const std::string& parameter,
                                                      const model::ModelConfig& model) const {
  if (parameter == "head/bias") return {"final_logits_bias"};
  if (parameter == "encoder/embedding/words/weight") return {"encoder.embed_tokens.weight"};
  if (parameter == "decoder/embedding/words/weight")
    return model.tie_head
               ? std::vector<std::string>{"decoder.embed_tokens.weight", "lm_head.weight"}
               : std::vector<std::string>{"decoder.embed_tokens.weight"};
  std::vector<std::string> names;
  if (parameter == "embedding/words/weight") names = embedding_aliases(model);
  names.insert(names.begin(), translate_name(parameter, layer_names, "STACK.layers.#."));
  return names;
}

std::string BartLikeFamily::with_prefix(const std::string& name) const {
  const bool is_head = name.starts_with("lm_head.") || name == "final_logits_bias";
  return is_head ? name : "model." + name;
}

std::optional<std::string> BartLikeFamily::export_type(const model::ModelConfig& model) const {
  if (model.encoder_only || model.transformers_type != design_.model_type) return std::nullopt;
  return design_.model_type;
}

void BartLikeFamily::check_export(const model::ModelConfig& model, ExportCheck& check) const {
  for (const model::StackConfig* stack : {&model.encoder, &model.decoder}) {
    check.require_design(*stack, design_.layers);
    check.require_classic_layers(*stack);
    check.require(stack->norm_epsilon == 1e-5, stack->name + ".layernorm_epsilon", "= 1e-5");
    check.require(
        stack->positions != model::Positions::sinusoidal || stack->sinusoids == design_.sinusoids,
        stack->name + ".sinusoid_style",
        design_.sinusoids == SinusoidStyle::fairseq ? "= fairseq" : "= original");
  }
  check.require_matching_stacks(model);
  check.require(!model.scale_output, "scale_decoder_outputs", "= false");
  check.require(design_.has_head_bias || !model.head_bias, "tokens_head_bias", "= false");
}

Json BartLikeFamily::write_config(const PretrainedModel& source) const {
  const model::ModelConfig& model = source.config.model;
  const model::StackConfig& first = model.encoder;
  const Index longest = std::max(
      {model.sequence_length, source.config.source_length(), source.config.target_length()});
  Json settings{{"architectures", {design_.architecture}},
                {"d_model", first.hidden},
                {"activation_function", hf_activation(first.activation().function)},
                {"max_position_embeddings", model.learns_positions(first)
                                                ? model.max_positions
                                                : std::max(model.max_positions, longest)},
                {"dropout", first.hidden_dropout},
                {"attention_dropout", first.attention_dropout},
                {"activation_dropout", first.activation_dropout},
                {"init_std", first.init_deviation},
                {"scale_embedding", model.scale_embeddings},
                {"tie_word_embeddings", model.tie_head},
                {"forced_eos_token_id", nullptr}};
  for (const model::StackConfig* stack : {&first, &model.decoder}) {
    settings[stack->name + "_layers"] = stack->layers;
    settings[stack->name + "_ffn_dim"] = stack->feed_forward;
    settings[stack->name + "_attention_heads"] = stack->heads;
    settings[stack->name + "_layerdrop"] = 0.0;
  }
  return settings;
}

std::vector<io::TensorToWrite> BartLikeFamily::export_tensors(const PretrainedModel& source) const {
  const model::ModelConfig& model = source.config.model;
  Weights weights = source.weights;
  if (const std::string name = "embedding/positions/weight"; weights.contains(name)) {
    weights["encoder/" + name] = weights["decoder/" + name] = source.weights.at(name);
    weights.erase(name);
  }
  std::vector<io::TensorToWrite> tensors;
  for (const auto& [name, weight] : weights) {
    io::TensorToWrite tensor = exported(name, weight, model);
    if (name.ends_with("positions/weight"))
      tensor = with_position_offset(tensor, model.position_offset, design_.unused_positions);
    if (name == "head/bias") tensor.shape.insert(tensor.shape.begin(), 1);
    tensors.push_back(std::move(tensor));
  }
  return tensors;
}

}  // namespace proa::convert
