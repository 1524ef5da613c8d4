#pragma once

#include "convert/pretrained.hpp"

namespace proa::convert {

struct ExportPlan {
  /// The `model_type` of config.json.
  std::string model_type;
  /// Describes the setting that transformers cannot reproduce. It is empty if export is possible.
  std::string obstacle;
};

ExportPlan plan_export(const deck::Config& config);

/// Writes a folder that transformers can load. The folder appears only once it is complete.
void export_to_hf(const PretrainedModel& model, const std::string& folder, DType precision);

}  // namespace proa::convert
