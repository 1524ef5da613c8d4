// Which of transformers' models computes a deck's function, if any does.
#include <fmt/format.h>

#include "convert/hub_export.hpp"
#include "data/deck_tokenizers.hpp"

namespace proa {
namespace {

class Demands {
 public:
  explicit Demands(std::string type) : plan_{std::move(type)} {}

  /// Keeps the first that fails.
  void operator()(bool met, const std::string& key, std::string_view wanted) {
    if (!met && plan_.obstacle.empty())
      plan_.obstacle =
          fmt::format("the nearest of transformers' models is {}, which needs model.{} {}",
                      plan_.model_type, key, wanted);
  }
  const ExportPlan& plan() const { return plan_; }

 private:
  ExportPlan plan_;
};

constexpr std::string_view alike = "to be the same in both stacks";

void demand_of_stack(const ModelConfig& model, const StackConfig& stack, Demands& demand) {
  const std::string& type = demand.plan().model_type;
  const bool t5 = type.ends_with("t5"), norms_last = type == "bart" || type == "bert";
  const auto key = [&](const char* name) { return stack.name + "." + name; };
  demand(stack.architecture == Architecture::transformer, key("arch"), "= transformer");
  demand(stack.positions == (t5 ? Positions::relative : Positions::learned),
         key("position_embedding_type"), t5 ? "= relative" : "= learned_absolute");
  demand(stack.block_type == (norms_last ? BlockType::post_ln : BlockType::pre_ln),
         key("transformer_block_type"), norms_last ? "= post_ln" : "= pre_ln");
  demand(stack.normalization == (t5 ? Normalization::rmsnorm : Normalization::layernorm),
         key("normalization"), t5 ? "= rmsnorm" : "= layernorm");
  demand(stack.bias != t5, key("bias"), t5 ? "= false" : "= true");
  demand(stack.embedding_norm == norms_last, key("embedding_norm"),
         norms_last ? "= true" : "= false");
  demand(!stack.head_scale, key("headscale"), "= false");
  if (t5) {
    demand(!stack.layer_scaling || stack.layers == 1, key("apply_query_key_layer_scaling"),
           "= false");
    demand(stack.bias_self_attention_only || &stack == &model.encoder,
           key("relative_position_bias_self_attention_only"), "= true");
    return;
  }
  demand(!stack.activation().gated, key("activation"), "to have no gate");
  demand(stack.heads * stack.head_size == stack.hidden, key("kv_channels"),
         "= hidden_size / num_attention_heads");
  demand(stack.normalize_scores, key("normalize_attention_scores"), "= true");
  demand(model.encoder_only || stack.norm_epsilon == 1e-5, key("layernorm_epsilon"), "= 1e-5");
}

void demand_of_both(const ModelConfig& model, Demands& demand) {
  const StackConfig &encoder = model.encoder, &decoder = model.decoder;
  demand_of_stack(model, decoder, demand);
  demand(encoder.hidden == decoder.hidden, "decoder.hidden_size", alike);
  demand(encoder.activation().function == decoder.activation().function &&
             encoder.activation().gated == decoder.activation().gated,
         "decoder.activation", alike);
  demand(model.share_embeddings, "share_token_embeddings", "= true");
  if (!demand.plan().model_type.ends_with("t5"))
    return demand(!model.scale_output, "scale_decoder_outputs", "= false");
  demand(!model.head_bias, "tokens_head_bias", "= false");
  demand(encoder.feed_forward == decoder.feed_forward, "decoder.ffn_hidden_size", alike);
  demand(encoder.heads == decoder.heads, "decoder.num_attention_heads", alike);
  demand(encoder.head_size == decoder.head_size, "decoder.kv_channels", alike);
  demand(encoder.norm_epsilon == decoder.norm_epsilon, "decoder.layernorm_epsilon", alike);
  demand(encoder.buckets == decoder.buckets, "decoder.relative_attention_num_buckets", alike);
  demand(encoder.max_distance == decoder.max_distance, "decoder.relative_attention_max_distance",
         alike);
}

std::string nearest_type(const ModelConfig& model) {
  if (model.encoder_only) return "bert";
  if (model.encoder.positions == Positions::relative)
    return model.transformers_type == "mt5" ? "mt5" : "t5";
  return model.encoder.block_type == BlockType::post_ln ? "bart" : "blenderbot";
}

}  // namespace

ExportPlan plan_export(const Config& config) {
  const ModelConfig& model = config.model;
  Demands demand(nearest_type(model));
  demand_of_stack(model, model.encoder, demand);
  if (model.encoder_only)
    demand(model.segments > 0, "num_tokentypes", "to be above 0");
  else
    demand_of_both(model, demand);
  const std::vector<TokenizerConfig> sides = sides_of(config);
  demand(sides.size() == 1 ||
             (!sides.front().path().empty() && sides.front().path() == sides.back().path()) ||
             config.translation.shared_tokenizer,
         "shared_tokenizer", "= true");
  const TokenizerConfig& tokenizer = sides.front();
  demand(tokenizer.library != TokenizerLibrary::yttm || tokenizer.path().empty(),
         "encoder_tokenizer.library", "to be another than yttm");
  return demand.plan();
}

}  // namespace proa
