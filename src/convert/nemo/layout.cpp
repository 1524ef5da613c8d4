#include "convert/nemo/layout.hpp"

#include <map>

#include "base/words.hpp"

namespace proa::convert {
namespace {

using Path = std::vector<std::string>;

std::string norm_name(const model::StackConfig& stack, const std::string& sublayer,
                      bool reads_memory) {
  if (sublayer == "self_attention") return "input_layernorm";
  // In a post_ln layer with cross-attention, NeMo swaps the names of the other two norms.
  const bool traded = reads_memory && stack.block_type == model::BlockType::post_ln;
  const bool second = !reads_memory || (sublayer == "cross_attention") != traded;
  return second ? "post_attention_layernorm" : "post_inter_attention_layernorm";
}

NemoSource attention_source(const model::StackConfig& stack, bool cross, const std::string& part) {
  const std::string module = cross ? "inter_attention." : "self_attention.";
  if (part == "output_norm")
    return {cross ? "post_inter_attention_normformer_norm" : "post_attention_normformer_norm"};
  if (part == "output") return {module + "dense"};
  if (part == "head_scale") return {module + "head_scale_tensor"};
  if (cross && part == "query") return {module + "query"};
  const Index place = std::map<std::string, Index>{{"query", 0}, {"key", 1}, {"value", 2}}.at(part);
  const Index groups = stack.legacy_row_order ? 1 : stack.heads;
  if (cross) return {module + "key_value", 2, place - 1, groups};
  return {module + "query_key_value", 3, place, groups};
}

NemoSource mlp_source(const model::StackConfig& stack, const std::string& part, bool fused_gates) {
  if (part == "down") return {"mlp.dense_4h_to_h"};
  if (part == "inner_norm") return {"mlp.normalization"};
  const bool gated = stack.activation().gated, second = gated && part == "up";
  if (gated && fused_gates) return {"mlp.dense_h_to_4h", 2, second ? 1 : 0};
  return {second ? "mlp.dense_h_to_4h_2" : "mlp.dense_h_to_4h"};
}

/// `rest` is the sublayer, its part, and "weight" or "bias" if there is a choice.
NemoSource layer_source(const model::StackConfig& stack, const std::string& layer, const Path& rest,
                        bool reads_memory, bool fused_gates) {
  NemoSource source;
  if (rest[1] == "norm")
    source.name = norm_name(stack, rest[0], reads_memory);
  else if (rest[0] == "mlp")
    source = mlp_source(stack, rest[1], fused_gates);
  else
    source = attention_source(stack, rest[0] == "cross_attention", rest[1]);
  source.name = layer + source.name + (rest.size() > 2 ? "." + rest[2] : "");
  return source;
}

NemoSource stack_source(const model::StackConfig& stack, const Path& path, bool fused_gates) {
  const std::string inner = "enc_dec_model." + stack.name + ".";
  const auto from = [&](long first) { return Path(path.begin() + first, path.end()); };
  if (path[1] == "layers")
    return layer_source(stack, inner + "model.layers." + path[2] + ".", from(3),
                        stack.name == "decoder", fused_gates);
  if (path[1] == "blocks" && path[3] == "cross_layer")
    return layer_source(stack, inner + "cross_attn_layers." + path[2] + ".layers.0.", from(4), true,
                        fused_gates);
  if (path[1] == "blocks") {
    const Index number = std::stoll(path[2]) * stack.self_layers_per_block + std::stoll(path[4]);
    return layer_source(stack, inner + "self_attn_layers." + std::to_string(number) + ".layers.0.",
                        from(5), false, fused_gates);
  }
  if (path[1] == "final_norm")
    return {inner + (stack.architecture == model::Architecture::perceiver ? "" : "model.") +
            "final_layernorm." + path[2]};
  if (path[1] == "latents") return {inner + "init_hidden"};

  static const std::map<std::string, std::string> tables{
      {"embedding/words/weight", "_embedding.word_embeddings.weight"},
      {"embedding/positions/weight", "_embedding.position_embeddings.weight"},
      {"relative_bias/weight", "_relative_position_embedding.relative_position_embedding.weight"},
      {"cross_relative_bias/weight",
       "_cross_attention_relative_position_embedding.relative_position_embedding.weight"},
      {"kerple/amplitude", "_relative_position_embedding.kerple_b"},
      {"kerple/rate", "_relative_position_embedding.kerple_a"},
      {"kerple/power", "_relative_position_embedding.kerple_p"},
  };
  return {stack.name + tables.at(join(from(1), "/"))};
}

}  // namespace

std::vector<float> NemoSource::extract(const std::vector<float>& fused) const {
  const Index run = std::ssize(fused) / (parts * groups);
  std::vector<float> values;
  for (Index group = 0; group < groups; ++group) {
    const auto first = fused.begin() + (group * parts + part) * run;
    values.insert(values.end(), first, first + run);
  }
  return values;
}

NemoSource nemo_source(const std::string& parameter, const model::ModelConfig& model,
                       bool fused_gates) {
  Path path = split(parameter, '/');
  if (path[0] == "embedding") path.insert(path.begin(), "encoder");
  NemoSource source =
      path[0] == "head"
          ? NemoSource{"tokens_head." + path[1]}
          : stack_source(path[0] == "encoder" ? model.encoder : model.decoder, path, fused_gates);
  source.name = "enc_dec_model." + source.name;
  return source;
}

}  // namespace proa::convert
