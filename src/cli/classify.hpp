#pragma once

#include "generate/loaded_model.hpp"

namespace proa::cli {

/// Collective. What `generate` writes for a model with no decoder: for each input its class or its
/// score, or with `as_json` an object that also has each class's probability. A tab in an input
/// separates the two texts of a pair, and a blank input gets a blank line.
std::string classify(const generate::LoadedModel& model, const std::vector<std::string>& inputs,
                     Index batch, bool as_json);

}  // namespace proa::cli
