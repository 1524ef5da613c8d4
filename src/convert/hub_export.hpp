#pragma once

#include "convert/pretrained.hpp"

namespace proa {

struct ExportPlan {
  /// As in config.json.
  std::string model_type;
  /// The setting that transformers cannot follow; empty if there is none.
  std::string obstacle;
};

ExportPlan plan_export(const Config& config);

/// Makes a folder that transformers loads. It appears only when it is whole.
void export_to_hub(const PretrainedModel& model, const std::string& folder);

}  // namespace proa
