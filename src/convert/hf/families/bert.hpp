#pragma once

#include "convert/hf/family.hpp"

namespace proa::convert {

/// BERT, with any of its heads.
class BertFamily : public HfFamily {
 public:
  std::vector<std::string> model_types() const override;
  void read_config(ConfigReader& reader) const override;
  std::string usual_tokenizer(const std::string& model_type) const override;
  std::vector<std::string> unused_tensors(const model::ModelConfig& model) const override;
  std::vector<std::string> tensor_names(const std::string& parameter,
                                        const model::ModelConfig& model) const override;
  std::string with_prefix(const std::string& name) const override;
  std::optional<std::string> export_type(const model::ModelConfig& model) const override;
  void check_export(const model::ModelConfig& model, ExportCheck& check) const override;
  nlohmann::json write_config(const PretrainedModel& source) const override;
  std::vector<io::TensorToWrite> export_tensors(const PretrainedModel& source) const override;

 protected:
  /// The rows at the start of the position embedding that transformers never reads.
  virtual Index unused_positions(const PretrainedModel& /*source*/) const { return 0; }
};

}  // namespace proa::convert
