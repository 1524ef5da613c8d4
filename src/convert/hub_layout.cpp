#include "convert/hub_layout.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "base/words.hpp"

namespace proa {
namespace {

/// Our layer, and its name in T5, BART and BERT. STACK and # stand for the stack and a number.
const std::map<std::string, std::array<const char*, 3>> layers{
    {"embedding/words", {"shared", "shared", "embeddings.word_embeddings"}},
    {"embedding/positions", {"", "STACK.embed_positions", "embeddings.position_embeddings"}},
    {"embedding/segments", {"", "", "embeddings.token_type_embeddings"}},
    {"embedding/norm", {"", "STACK.layernorm_embedding", "embeddings.LayerNorm"}},
    {"relative_bias", {"STACK.block.0.layer.0.SelfAttention.relative_attention_bias"}},
    {"final_norm", {"STACK.final_layer_norm", "STACK.layer_norm", "encoder.FinalLayerNorm"}},
    {"head", {"lm_head", "lm_head", "cls.predictions"}},
    {"head/transform", {"", "", "cls.predictions.transform.dense"}},
    {"head/norm", {"", "", "cls.predictions.transform.LayerNorm"}},
    {"head/pooler", {"", "", "pooler.dense"}},
    {"head/next_sentence", {"", "", "cls.seq_relationship"}},
    {"head/classifier", {"", "", "classifier"}},
    {"self_attention/query", {"0.SelfAttention.q", "self_attn.q_proj", "attention.self.query"}},
    {"self_attention/key", {"0.SelfAttention.k", "self_attn.k_proj", "attention.self.key"}},
    {"self_attention/value", {"0.SelfAttention.v", "self_attn.v_proj", "attention.self.value"}},
    {"self_attention/output",
     {"0.SelfAttention.o", "self_attn.out_proj", "attention.output.dense"}},
    {"self_attention/norm", {"0.layer_norm", "self_attn_layer_norm", "attention.output.LayerNorm"}},
    {"cross_attention/query", {"1.EncDecAttention.q", "encoder_attn.q_proj"}},
    {"cross_attention/key", {"1.EncDecAttention.k", "encoder_attn.k_proj"}},
    {"cross_attention/value", {"1.EncDecAttention.v", "encoder_attn.v_proj"}},
    {"cross_attention/output", {"1.EncDecAttention.o", "encoder_attn.out_proj"}},
    {"cross_attention/norm", {"1.layer_norm", "encoder_attn_layer_norm"}},
    {"mlp/gate", {"#.DenseReluDense.wi_0"}},
    {"mlp/up", {"#.DenseReluDense.wi", "fc1", "intermediate.dense"}},
    {"mlp/down", {"#.DenseReluDense.wo", "fc2", "output.dense"}},
    {"mlp/norm", {"#.layer_norm", "final_layer_norm", "output.LayerNorm"}},
};
constexpr std::array layer_prefixes{"STACK.block.#.layer.", "STACK.layers.#.", "encoder.layer.#."};

/// The first of a function's names is the one that we write.
constexpr std::array<std::pair<const char*, Nonlinearity>, 10> activations{
    {{"gelu", Nonlinearity::gelu_erf},
     {"gelu_python", Nonlinearity::gelu_erf},
     {"gelu_new", Nonlinearity::gelu_tanh},
     {"gelu_pytorch_tanh", Nonlinearity::gelu_tanh},
     {"gelu_fast", Nonlinearity::gelu_tanh},
     {"quick_gelu", Nonlinearity::gelu_sigmoid},
     {"relu", Nonlinearity::relu},
     {"relu2", Nonlinearity::squared_relu},
     {"silu", Nonlinearity::silu},
     {"swish", Nonlinearity::silu}}};

std::string usual_name(const std::string& parameter, HubFamily family, const ModelConfig& model) {
  if (parameter == "head/bias" && family == HubFamily::bart) return "final_logits_bias";
  const auto column = static_cast<std::size_t>(family);
  std::vector<std::string> path = split(parameter, '/');
  const std::string kind = path.back(), stack = path.front() == "decoder" ? "decoder" : "encoder";
  path.pop_back();
  if (path.front() == stack) path.erase(path.begin());
  std::string name;
  if (path.front() == "layers") {
    name = replaced(layer_prefixes.at(column), "#", path[1]) +
           replaced(layers.at(path[2] + "/" + path[3]).at(column), "#",
                    stack == "decoder" ? "2" : "1");
    if (name.ends_with(".wi") && model.encoder.activation().gated) name += "_1";
  } else {
    name = layers.at(join(path, "/")).at(column);
  }
  return replaced(name, "STACK", stack) + "." + kind;
}

}  // namespace

std::vector<std::string> hub_names(const std::string& parameter, HubFamily family,
                                   const ModelConfig& model) {
  std::vector<std::string> names{usual_name(parameter, family, model)};
  if (family == HubFamily::bert) {
    if (parameter == "embedding/words/weight") names.emplace_back("cls.predictions.decoder.weight");
    if (parameter == "head/bias") names.emplace_back("cls.predictions.decoder.bias");
  } else if (parameter == "embedding/words/weight") {
    names.insert(names.end(), {"encoder.embed_tokens.weight", "decoder.embed_tokens.weight"});
    if (model.tie_head) names.emplace_back("lm_head.weight");
  }
  return names;
}

std::string full_hub_name(const std::string& name, HubFamily family) {
  constexpr std::array outside{"cls.", "classifier.", "lm_head.", "final_logits_bias"};
  if (family == HubFamily::t5 ||
      std::ranges::any_of(outside, [&](const char* head) { return name.starts_with(head); }))
    return name;
  return (family == HubFamily::bert ? "bert." : "model.") + name;
}

std::string hub_activation(Nonlinearity function) {
  return std::ranges::find(activations, function, &std::pair<const char*, Nonlinearity>::second)
      ->first;
}

std::optional<Nonlinearity> activation_from_hub(const std::string& name) {
  for (const auto& [known, function] : activations)
    if (name == known) return function;
  return std::nullopt;
}

}  // namespace proa
