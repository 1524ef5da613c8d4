// BART, and Blenderbot, which is its pre-LN form under the same tensor names.
#include "convert/hf/activations.hpp"
#include "convert/hf/family.hpp"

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

bool is_post_ln(const model::ModelConfig& model) {
  return model.encoder.block_type == model::BlockType::post_ln;
}

class BartFamily : public HfFamily {
 public:
  std::vector<std::string> model_types() const override { return {"bart", "blenderbot"}; }

  void read_config(ConfigReader& reader) const override {
    const bool norms_first = reader.config()["model_type"] == "blenderbot";
    reader.require("scale_embedding", false);
    for (const std::string stack : {"encoder", "decoder"}) {
      reader.set(stack + ".num_layers", reader.config().at(stack + "_layers"));
      reader.set(stack + ".ffn_hidden_size", reader.config().at(stack + "_ffn_dim"));
      reader.set(stack + ".num_attention_heads", reader.config().at(stack + "_attention_heads"));
    }
    reader.set_both("hidden_size", reader.config().at("d_model"));
    reader.set_both("transformer_block_type", norms_first ? "pre_ln" : "post_ln");
    reader.set_both("embedding_norm", !norms_first);
    reader.set_both("init_method_std", reader.given("init_std", 0.02));
    reader.set_both("hidden_dropout", reader.given("dropout", 0.1));
    reader.set_both("attention_dropout", reader.given("attention_dropout", 0.0));
    reader.set_both("ffn_dropout", reader.given("activation_dropout", 0.0));
    reader.set_activation(reader.given("activation_function", "gelu"), false);
    reader.set_tied_head();
    reader.set("tokens_head_bias", reader.tensors().has("final_logits_bias"));
    reader.set("share_position_embeddings", false);
    reader.set("position_offset", norms_first ? 0 : 2);
    for (const char* key : {"seq_length", "max_position_embeddings", "data.seq_length_dec"})
      reader.set(key, reader.config().at("max_position_embeddings"));
    reader.set("data.dataset_type", "bart");
  }

  void read_special_tokens(const TokenSettings& settings,
                           tokenizer::SpecialTokens& special) const override {
    // The published BARTs start their decoder from eos, and then write bos.
    const Json& config = settings.config;
    if (config["model_type"] != "bart" ||
        config.value("decoder_start_token_id", 2) != config.value("eos_token_id", 2))
      return HfFamily::read_special_tokens(settings, special);
    special.cls = special.sep = -1;
    special.eos = settings.id("eos_token_id", special.eos);
    special.bos = settings.id("bos_token_id", 0);
    special.own_framing = {.source_prefix = {special.bos},
                           .source_suffix = {special.eos},
                           .decoder_start = special.eos,
                           .target_prefix = {special.bos}};
  }

  std::vector<std::string> tensor_names(const std::string& parameter,
                                        const model::ModelConfig& model) const override {
    if (parameter == "head/bias") return {"final_logits_bias"};
    std::vector<std::string> names;
    if (parameter == "embedding/words/weight") names = embedding_aliases(model);
    names.insert(names.begin(), translate_name(parameter, layer_names, "STACK.layers.#."));
    return names;
  }

  std::string with_prefix(const std::string& name) const override {
    const bool is_head = name.starts_with("lm_head.") || name == "final_logits_bias";
    return is_head ? name : "model." + name;
  }

  std::optional<std::string> export_type(const model::ModelConfig& model) const override {
    if (model.encoder_only) return std::nullopt;
    return is_post_ln(model) ? "bart" : "blenderbot";
  }

  void check_export(const model::ModelConfig& model, ExportCheck& check) const override {
    const LayerDesign design{
        .block_type = is_post_ln(model) ? model::BlockType::post_ln : model::BlockType::pre_ln,
        .embedding_norm = is_post_ln(model)};
    for (const model::StackConfig* stack : {&model.encoder, &model.decoder}) {
      check.require_design(*stack, design);
      check.require_classic_layers(*stack);
      check.require(stack->norm_epsilon == 1e-5, stack->name + ".layernorm_epsilon", "= 1e-5");
    }
    check.require_matching_stacks(model);
    check.require(!model.scale_output, "scale_decoder_outputs", "= false");
  }

  Json write_config(const deck::Config& config) const override {
    const model::ModelConfig& model = config.model;
    const model::StackConfig& first = model.encoder;
    Json settings{
        {"architectures",
         {first.block_type == model::BlockType::post_ln ? "BartForConditionalGeneration"
                                                        : "BlenderbotForConditionalGeneration"}},
        {"d_model", first.hidden},
        {"activation_function", hf_activation(first.activation().function)},
        {"max_position_embeddings", model.max_positions},
        {"dropout", first.hidden_dropout},
        {"attention_dropout", first.attention_dropout},
        {"activation_dropout", first.activation_dropout},
        {"init_std", first.init_deviation},
        {"scale_embedding", false},
        {"tie_word_embeddings", model.tie_head}};
    for (const model::StackConfig* stack : {&first, &model.decoder}) {
      settings[stack->name + "_layers"] = stack->layers;
      settings[stack->name + "_ffn_dim"] = stack->feed_forward;
      settings[stack->name + "_attention_heads"] = stack->heads;
    }
    return settings;
  }

  std::vector<io::TensorToWrite> export_tensors(const PretrainedModel& source) const override {
    const model::ModelConfig& model = source.config.model;
    Weights weights = source.weights;
    if (const std::string name = "embedding/positions/weight"; model.share_positions) {
      weights["encoder/" + name] = weights["decoder/" + name] = source.weights.at(name);
      weights.erase(name);
    }
    // BART never reads the first two rows of its position embeddings. Blenderbot has no such rows.
    const Index unused_positions = is_post_ln(model) ? 2 : 0;
    std::vector<io::TensorToWrite> tensors;
    for (const auto& [name, weight] : weights) {
      io::TensorToWrite tensor = exported(name, weight, model);
      if (name.ends_with("positions/weight"))
        tensor = with_position_offset(tensor, model.position_offset, unused_positions);
      if (name == "head/bias") tensor.shape.insert(tensor.shape.begin(), 1);
      tensors.push_back(std::move(tensor));
    }
    return tensors;
  }
};

}  // namespace

const HfFamily& bart_family() {
  static const BartFamily family;
  return family;
}

}  // namespace proa::convert
