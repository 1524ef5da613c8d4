#pragma once

#include "convert/hf/family.hpp"

namespace proa::convert {

/// The families whose layers, tensor names and settings are BART's. They differ in this.
struct BartDesign {
  std::string model_type;
  /// The class that transformers loads.
  std::string architecture;
  std::string tokenizer_class;
  LayerDesign layers;
  SinusoidStyle sinusoids = SinusoidStyle::original;
  /// The rows at the start of a learned position embedding that are never read.
  Index unused_positions = 0;
  bool has_head_bias = true;
  /// Where transformers' defaults differ from BART's.
  nlohmann::json defaults = nlohmann::json::object();
};

class BartLikeFamily : public HfFamily {
 public:
  explicit BartLikeFamily(BartDesign design) : design_(std::move(design)) {}

  std::vector<std::string> model_types() const override { return {design_.model_type}; }
  std::string usual_tokenizer(const std::string& /*model_type*/) const override {
    return design_.tokenizer_class;
  }
  void read_config(ConfigReader& reader) const override;
  std::vector<std::string> unused_tensors(const model::ModelConfig& model) const override;
  std::vector<std::string> tensor_names(const std::string& parameter,
                                        const model::ModelConfig& model) const override;
  std::string with_prefix(const std::string& name) const override;

  /// By default, a model leaves as this family only if it came from it, or its deck says so.
  std::optional<std::string> export_type(const model::ModelConfig& model) const override;
  void check_export(const model::ModelConfig& model, ExportCheck& check) const override;
  nlohmann::json write_config(const PretrainedModel& source) const override;
  std::vector<io::TensorToWrite> export_tensors(const PretrainedModel& source) const override;

 private:
  BartDesign design_;
};

}  // namespace proa::convert
