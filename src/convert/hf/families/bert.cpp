#include "convert/hf/families/bert.hpp"

#include "convert/hf/activations.hpp"

namespace proa::convert {

namespace {

using Json = nlohmann::json;

const LayerNames layer_names{
    {"embedding/words", "embeddings.word_embeddings"},
    {"embedding/positions", "embeddings.position_embeddings"},
    {"embedding/segments", "embeddings.token_type_embeddings"},
    {"embedding/norm", "embeddings.LayerNorm"},
    {"final_norm", "encoder.FinalLayerNorm"},
    {"head", "cls.predictions"},
    {"head/transform", "cls.predictions.transform.dense"},
    {"head/norm", "cls.predictions.transform.LayerNorm"},
    {"head/pooler", "pooler.dense"},
    {"head/next_sentence", "cls.seq_relationship"},
    {"head/classifier", "classifier"},
    {"self_attention/query", "attention.self.query"},
    {"self_attention/key", "attention.self.key"},
    {"self_attention/value", "attention.self.value"},
    {"self_attention/output", "attention.output.dense"},
    {"self_attention/norm", "attention.output.LayerNorm"},
    {"mlp/up", "intermediate.dense"},
    {"mlp/down", "output.dense"},
    {"mlp/norm", "output.LayerNorm"},
};

const char* bert_class(const model::EncoderHeads& heads) {
  if (heads.labels > 0) return "BertForSequenceClassification";
  if (heads.masked_words) return heads.next_sentence ? "BertForPreTraining" : "BertForMaskedLM";
  return heads.next_sentence ? "BertForNextSentencePrediction" : "BertModel";
}

}  // namespace

std::vector<std::string> BertFamily::model_types() const { return {"bert"}; }

void BertFamily::read_config(ConfigReader& reader) const {
  reader.config().require("position_embedding_type", "absolute");
  reader.config().require("tie_word_embeddings", true);
  // Google's own files have these, which transformers never read.
  reader.config().without_effect({"directionality", "pooler_fc_size", "pooler_num_attention_heads",
                                  "pooler_num_fc_layers", "pooler_size_per_head", "pooler_type"});
  reader.set("data.dataset_type", "bert");
  reader.set("encoder.num_layers", reader.given("num_hidden_layers", 12));
  reader.set("encoder.hidden_size", reader.given("hidden_size", 768));
  reader.set("encoder.ffn_hidden_size", reader.given("intermediate_size", 3072));
  reader.set("encoder.num_attention_heads", reader.given("num_attention_heads", 12));
  reader.set("encoder.transformer_block_type",
             reader.tensors().has("encoder.FinalLayerNorm.weight") ? "pre_ln" : "post_ln");
  reader.set("encoder.layernorm_epsilon", reader.given("layer_norm_eps", 1e-12));
  reader.set("encoder.init_method_std", reader.given("initializer_range", 0.02));
  reader.set("encoder.hidden_dropout", reader.given("hidden_dropout_prob", 0.1));
  reader.set("encoder.attention_dropout", reader.given("attention_probs_dropout_prob", 0.1));
  reader.set_activation(reader.given("hidden_act", "gelu"), false);
  for (const char* key : {"seq_length", "max_position_embeddings"})
    reader.set(key, reader.given("max_position_embeddings", 512));
  reader.set("num_tokentypes", reader.given("type_vocab_size", 2));
  reader.set("masked_word_head", reader.tensors().has("cls.predictions.transform.dense.weight"));
  reader.set("bert_binary_head", reader.tensors().has("cls.seq_relationship.weight"));
  reader.set_classifier("classifier.weight");
  if (reader.tensors().has("pooler.dense.weight")) reader.set("pooler", true);
}

std::string BertFamily::usual_tokenizer(const std::string& /*model_type*/) const {
  return "BertTokenizer";
}

std::vector<std::string> BertFamily::unused_tensors(const model::ModelConfig& /*model*/) const {
  return {"embeddings.position_ids"};
}

std::vector<std::string> BertFamily::tensor_names(const std::string& parameter,
                                                  const model::ModelConfig& /*model*/) const {
  std::vector<std::string> names{translate_name(parameter, layer_names, "encoder.layer.#.")};
  if (parameter == "embedding/words/weight") names.emplace_back("cls.predictions.decoder.weight");
  if (parameter == "head/bias") names.emplace_back("cls.predictions.decoder.bias");
  return names;
}

std::string BertFamily::with_prefix(const std::string& name) const {
  const bool is_head = name.starts_with("cls.") || name.starts_with("classifier.");
  return is_head ? name : "bert." + name;
}

std::optional<std::string> BertFamily::export_type(const model::ModelConfig& model) const {
  if (!model.encoder_only) return std::nullopt;
  return "bert";
}

void BertFamily::check_export(const model::ModelConfig& model, ExportCheck& check) const {
  check.require_design(model.encoder, {});
  check.require_classic_layers(model.encoder);
  check.require(model.segments > 0, "num_tokentypes", "to be above 0");
}

Json BertFamily::write_config(const PretrainedModel& source) const {
  const model::ModelConfig& model = source.config.model;
  const model::StackConfig& stack = model.encoder;
  Json settings{{"architectures", {bert_class(model.heads)}},
                {"num_hidden_layers", stack.layers},
                {"hidden_size", stack.hidden},
                {"intermediate_size", stack.feed_forward},
                {"num_attention_heads", stack.heads},
                {"hidden_act", hf_activation(stack.activation().function)},
                {"layer_norm_eps", stack.norm_epsilon},
                {"initializer_range", stack.init_deviation},
                {"hidden_dropout_prob", stack.hidden_dropout},
                {"attention_probs_dropout_prob", stack.attention_dropout},
                {"max_position_embeddings", model.max_positions},
                {"type_vocab_size", model.segments}};
  if (model.classifier_dropout) settings["classifier_dropout"] = *model.classifier_dropout;
  const std::vector<std::string> names = source.config.class_names();
  for (Index label = 0; label < std::ssize(names); ++label) {
    const std::string& name = names[label];
    settings["id2label"][std::to_string(label)] = name;
    settings["label2id"][name] = label;
  }
  return settings;
}

std::vector<io::TensorToWrite> BertFamily::export_tensors(const PretrainedModel& source) const {
  const model::ModelConfig& model = source.config.model;
  std::vector<io::TensorToWrite> tensors;
  for (const auto& [name, weight] : source.weights) {
    io::TensorToWrite tensor = exported(name, weight, model);
    if (name.ends_with("positions/weight"))
      tensor = with_position_offset(tensor, model.position_offset, unused_positions(source));
    tensors.push_back(std::move(tensor));
  }
  return tensors;
}

const HfFamily& bert_family() {
  static const BertFamily family;
  return family;
}

}  // namespace proa::convert
