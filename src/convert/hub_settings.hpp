#pragma once

#include <nlohmann/json_fwd.hpp>

#include "convert/hub_layout.hpp"
#include "convert/tensor_file.hpp"
#include "deck/node.hpp"

namespace proa {

/// Throws for a model_type that proa lacks.
HubFamily family_of(const nlohmann::json& config, const std::string& origin);

/// The deck for a config.json. The tensors, named as by `hub_names`, tell which heads there are.
Node deck_from_hub(const nlohmann::json& config, const TensorFile& tensors,
                   const std::string& origin);

}  // namespace proa
