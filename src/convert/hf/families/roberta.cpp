// RoBERTa and XLM-R, which have BERT's layers and differ only in their tokenizers.
#include "base/words.hpp"
#include "convert/hf/families/bert.hpp"

namespace proa::convert {
namespace {

class RobertaFamily : public BertFamily {
 public:
  std::vector<std::string> model_types() const override { return {"roberta", "xlm-roberta"}; }

  std::string usual_tokenizer(const std::string& model_type) const override {
    return model_type == "roberta" ? "RobertaTokenizer" : "XLMRobertaTokenizer";
  }

  void read_config(ConfigReader& reader) const override {
    BertFamily::read_config(reader);
    // Positions count from the row after the pad's id.
    const Index offset = reader.given("pad_token_id", 1).get<Index>() + 1;
    reader.set("position_offset", offset);
    for (const char* key : {"seq_length", "max_position_embeddings"})
      reader.set(key, reader.given("max_position_embeddings", 512).get<Index>() - offset);
    const bool predicts_words = reader.tensors().has("lm_head.dense.weight");
    reader.set("masked_word_head", predicts_words);
    // That head always uses GELU, and ours uses the layers' activation.
    if (predicts_words) reader.config().require("hidden_act", "gelu");
    reader.set_classifier("classifier.out_proj.weight");
    reader.set("transformers_model_type", reader.config().at("model_type"));
  }

  /// A classifier has a dense layer of its own, which is our pooler.
  std::vector<std::string> unused_tensors(const model::ModelConfig& model) const override {
    if (model.heads.labels == 0) return BertFamily::unused_tensors(model);
    return {"embeddings.position_ids", "pooler.dense.weight", "pooler.dense.bias"};
  }

  std::vector<std::string> tensor_names(const std::string& parameter,
                                        const model::ModelConfig& model) const override {
    std::vector<std::pair<const char*, const char*>> changes{
        {"cls.predictions.transform.LayerNorm", "lm_head.layer_norm"},
        {"cls.predictions.transform", "lm_head"},
        {"cls.predictions", "lm_head"},
        {"classifier", "classifier.out_proj"}};
    if (model.heads.labels > 0) changes.emplace_back("pooler", "classifier");
    std::vector<std::string> names = BertFamily::tensor_names(parameter, model);
    for (std::string& name : names)
      for (const auto& [from, to] : changes) name = replaced(name, from, to);
    return names;
  }

  std::string with_prefix(const std::string& name) const override {
    const bool is_head = name.starts_with("lm_head.") || name.starts_with("classifier.");
    return is_head ? name : "roberta." + name;
  }

  std::optional<std::string> export_type(const model::ModelConfig& model) const override {
    if (!model.encoder_only || !model.transformers_type.ends_with("roberta")) return std::nullopt;
    return model.transformers_type;
  }

  void check_export(const model::ModelConfig& model, ExportCheck& check) const override {
    BertFamily::check_export(model, check);
    check.require(!model.heads.next_sentence, "bert_binary_head", "= false");
  }

  nlohmann::json write_config(const PretrainedModel& source) const override {
    const model::ModelConfig& model = source.config.model;
    nlohmann::json settings = BertFamily::write_config(source);
    const char* name = model.transformers_type == "roberta" ? "Roberta" : "XLMRoberta";
    settings["architectures"][0] = replaced(settings["architectures"][0], "Bert", name);
    settings["max_position_embeddings"] = model.max_positions + unused_positions(source);
    return settings;
  }

 protected:
  Index unused_positions(const PretrainedModel& source) const override {
    return source.tokenizers.source.special().pad + 1;
  }
};

}  // namespace

const HfFamily& roberta_family() {
  static const RobertaFamily family;
  return family;
}

}  // namespace proa::convert
