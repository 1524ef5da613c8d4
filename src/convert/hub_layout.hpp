// How transformers names the tensors and activations of the models that we exchange with it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "deck/config.hpp"

namespace proa {

/// Blenderbot has BART's names.
enum class HubFamily { t5, bart, bert };

/// The usual name of one of our parameters, then its aliases. BERT's lack their "bert.", and
/// BART's their "model.".
std::vector<std::string> hub_names(const std::string& parameter, HubFamily family,
                                   const ModelConfig& model);
/// With that prefix.
std::string full_hub_name(const std::string& name, HubFamily family);

std::string hub_activation(Nonlinearity function);
std::optional<Nonlinearity> activation_from_hub(const std::string& name);

}  // namespace proa
