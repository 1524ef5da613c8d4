#include "convert/hub_settings.hpp"

#include <nlohmann/json.hpp>

#include "base/errors.hpp"

namespace proa {
namespace {

using Json = nlohmann::json;

class Translation {
 public:
  Translation(const Json& config, const TensorFile& tensors, const std::string& origin)
      : config_(config), tensors_(tensors), origin_(origin) {}

  Node deck() && {
    const HubFamily family = family_of(config_, origin_);
    if (family == HubFamily::t5) t5();
    if (family == HubFamily::bart) bart();
    if (family == HubFamily::bert) bert();
    return std::move(deck_);
  }

 private:
  /// The fallbacks are transformers' defaults, which it leaves out of some files.
  Json given(const std::string& key, const Json& fallback) const {
    return config_.contains(key) && !config_[key].is_null() ? config_[key] : fallback;
  }

  void set(const std::string& key, const Json& value) {
    Node node = value.is_boolean()          ? Node::of(value.get<bool>())
                : value.is_number_integer() ? Node::of(value.get<Index>())
                : value.is_number()         ? Node::of(value.get<double>())
                                            : Node::of(value.get<std::string>());
    node.origin = origin_;
    deck_.entry_at("model." + key) = std::move(node);
  }

  void both(const std::string& key, const Json& value) {
    set("encoder." + key, value);
    set("decoder." + key, value);
  }

  void require(const std::string& key, const Json& only) const {
    if (given(key, only) != only)
      throw InputError("{}: {} = {}, and proa has only {}", origin_, key, config_[key].dump(),
                       only.dump());
  }

  void activation(const std::string& name, bool gated) {
    static const std::map<Nonlinearity, std::pair<std::string, std::string>> ours{
        {Nonlinearity::gelu_erf, {"gelu", "geglu"}},
        {Nonlinearity::gelu_tanh, {"gelu", "geglu"}},
        {Nonlinearity::gelu_sigmoid, {"approx-gelu", ""}},
        {Nonlinearity::relu, {"relu", "reglu"}},
        {Nonlinearity::squared_relu, {"squared-relu", ""}},
        {Nonlinearity::silu, {"", "swiglu"}}};
    const std::optional<Nonlinearity> function = activation_from_hub(name);
    const std::string own =
        !function ? "" : (gated ? ours.at(*function).second : ours.at(*function).first);
    if (own.empty())
      throw InputError("{}: proa lacks the activation {}{}", origin_, gated ? "gated-" : "", name);
    both("activation", own);
    both("bias_activation_fusion", function == Nonlinearity::gelu_tanh);
  }

  /// transformers 5 writes that every T5 is tied, and leaves it to the tensors to disagree.
  void tie_head() {
    bool tied = given("tie_word_embeddings", true);
    if (tied && tensors_.has("lm_head.weight") && tensors_.has("shared.weight"))
      tied = tensors_.at("lm_head.weight").floats() == tensors_.at("shared.weight").floats();
    set("share_decoder_tokens_head_embeddings", tied);
  }

  void t5() {
    const bool multilingual = config_["model_type"] == "mt5";
    set("encoder.num_layers", given("num_layers", multilingual ? 8 : 6));
    set("decoder.num_layers",
        given("num_decoder_layers", given("num_layers", multilingual ? 8 : 6)));
    both("hidden_size", given("d_model", 512));
    both("ffn_hidden_size", given("d_ff", multilingual ? 1024 : 2048));
    both("num_attention_heads", given("num_heads", multilingual ? 6 : 8));
    both("kv_channels", given("d_kv", 64));
    both("normalization", "rmsnorm");
    both("layernorm_epsilon", given("layer_norm_epsilon", 1e-6));
    both("position_embedding_type", "relative");
    both("relative_attention_num_buckets", given("relative_attention_num_buckets", 32));
    both("relative_attention_max_distance", given("relative_attention_max_distance", 128));
    for (const char* key : {"bias", "normalize_attention_scores", "apply_query_key_layer_scaling"})
      both(key, false);
    for (const char* key : {"hidden_dropout", "attention_dropout", "ffn_dropout"})
      both(key, given("dropout_rate", 0.1));
    both("final_dropout", true);
    const std::string projection = given("feed_forward_proj", multilingual ? "gated-gelu" : "relu");
    activation(given("dense_act_fn", projection == "gated-gelu"
                                         ? "gelu_new"
                                         : projection.substr(projection.find('-') + 1)),
               projection.starts_with("gated-"));
    tie_head();
    set("tokens_head_bias", false);
    set("scale_decoder_outputs",
        multilingual ? Json(false)
                     : given("scale_decoder_outputs", given("tie_word_embeddings", true)));
    if (multilingual) set("transformers_model_type", "mt5");
  }

  void bart() {
    const bool norms_first = config_["model_type"] == "blenderbot";
    require("scale_embedding", false);
    for (const std::string stack : {"encoder", "decoder"}) {
      set(stack + ".num_layers", config_.at(stack + "_layers"));
      set(stack + ".ffn_hidden_size", config_.at(stack + "_ffn_dim"));
      set(stack + ".num_attention_heads", config_.at(stack + "_attention_heads"));
    }
    both("hidden_size", config_.at("d_model"));
    both("transformer_block_type", norms_first ? "pre_ln" : "post_ln");
    both("embedding_norm", !norms_first);
    both("init_method_std", given("init_std", 0.02));
    both("hidden_dropout", given("dropout", 0.1));
    both("attention_dropout", given("attention_dropout", 0.0));
    both("ffn_dropout", given("activation_dropout", 0.0));
    activation(given("activation_function", "gelu"), false);
    tie_head();
    set("tokens_head_bias", tensors_.has("final_logits_bias"));
    set("share_position_embeddings", false);
    set("position_offset", norms_first ? 0 : 2);
    for (const char* key : {"seq_length", "max_position_embeddings", "data.seq_length_dec"})
      set(key, config_.at("max_position_embeddings"));
    set("data.dataset_type", "bart");
  }

  void bert() {
    require("position_embedding_type", "absolute");
    require("is_decoder", false);
    set("data.dataset_type", "bert");
    set("encoder.num_layers", given("num_hidden_layers", 12));
    set("encoder.hidden_size", given("hidden_size", 768));
    set("encoder.ffn_hidden_size", given("intermediate_size", 3072));
    set("encoder.num_attention_heads", given("num_attention_heads", 12));
    set("encoder.transformer_block_type",
        tensors_.has("encoder.FinalLayerNorm.weight") ? "pre_ln" : "post_ln");
    set("encoder.layernorm_epsilon", given("layer_norm_eps", 1e-12));
    set("encoder.init_method_std", given("initializer_range", 0.02));
    set("encoder.hidden_dropout", given("hidden_dropout_prob", 0.1));
    set("encoder.attention_dropout", given("attention_probs_dropout_prob", 0.1));
    activation(given("hidden_act", "gelu"), false);
    for (const char* key : {"seq_length", "max_position_embeddings"})
      set(key, given("max_position_embeddings", 512));
    set("num_tokentypes", given("type_vocab_size", 2));
    set("masked_word_head", tensors_.has("cls.predictions.transform.dense.weight"));
    set("bert_binary_head", tensors_.has("cls.seq_relationship.weight"));
    if (tensors_.has("classifier.weight"))
      set("num_labels", tensors_.size_of("classifier.weight", 0));
    if (tensors_.has("pooler.dense.weight")) set("pooler", true);
  }

  const Json& config_;
  const TensorFile& tensors_;
  const std::string& origin_;
  Node deck_ = Node::map();
};

}  // namespace

HubFamily family_of(const Json& config, const std::string& origin) {
  const std::string type = config.value("model_type", "nothing");
  if (type == "t5" || type == "mt5") return HubFamily::t5;
  if (type == "bart" || type == "blenderbot") return HubFamily::bart;
  if (type == "bert") return HubFamily::bert;
  throw InputError("{}: model_type is {}, and proa reads t5, mt5, bart, blenderbot and bert",
                   origin, type);
}

Node deck_from_hub(const Json& config, const TensorFile& tensors, const std::string& origin) {
  return Translation(config, tensors, origin).deck();
}

}  // namespace proa
