// UMT5, which is mT5 with a relative position bias in every layer.
#include "base/words.hpp"
#include "convert/hf/families/t5.hpp"

namespace proa::convert {
namespace {

class Umt5Family : public T5Family {
 public:
  std::vector<std::string> model_types() const override { return {"umt5"}; }
  std::string usual_tokenizer(const std::string& /*model_type*/) const override {
    return "TokenizersBackend";
  }

  void read_config(ConfigReader& reader) const override {
    T5Family::read_config(reader);
    reader.set_both("relative_attention_per_layer", true);
    reader.config().require("scalable_attention", true);
  }

  std::vector<std::string> tensor_names(const std::string& parameter,
                                        const model::ModelConfig& model) const override {
    if (!parameter.ends_with("/relative_bias/weight"))
      return T5Family::tensor_names(parameter, model);
    const std::vector<std::string> path = split(parameter, '/');  // STACK/layers/NUMBER/...
    return {path[0] + ".block." + path[2] +
            ".layer.0.SelfAttention.relative_attention_bias.weight"};
  }

  std::optional<std::string> export_type(const model::ModelConfig& model) const override {
    if (model.encoder_only || model.transformers_type != "umt5") return std::nullopt;
    return "umt5";
  }

  nlohmann::json write_config(const PretrainedModel& source) const override {
    nlohmann::json settings = T5Family::write_config(source);
    settings["architectures"] = {"UMT5ForConditionalGeneration"};
    return settings;
  }
};

}  // namespace

const HfFamily& umt5_family() {
  static const Umt5Family family;
  return family;
}

}  // namespace proa::convert
