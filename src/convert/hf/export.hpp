#pragma once

#include "convert/pretrained.hpp"

namespace proa::convert {

struct ExportPlan {
  /// As in config.json.
  std::string model_type;
  /// The setting that transformers cannot follow; empty if there is none.
  std::string obstacle;
};

ExportPlan plan_export(const deck::Config& config);

/// Makes a folder that transformers loads. It appears only when it is whole.
void export_to_hf(const PretrainedModel& model, const std::string& folder);

}  // namespace proa::convert
