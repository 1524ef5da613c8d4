// The names that transformers' config.json gives to activation functions.
#pragma once

#include <optional>
#include <string>

#include "kernels/ops/activation.hpp"

namespace proa::convert {

std::string hf_activation(Nonlinearity function);
std::optional<Nonlinearity> activation_from_hf(const std::string& name);

}  // namespace proa::convert
