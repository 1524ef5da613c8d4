#pragma once

#include <string>

#include "deck/syntax/node.hpp"

namespace proa::deck {

/// Infers an unquoted YAML scalar's type as OmegaConf does: YAML 1.1, plus floats such as 1e-5.
Node yaml_scalar(const std::string& text);

/// Infers an unquoted command-line value's type as Hydra does, so `yes` and `010` are text.
Node override_scalar(const std::string& text);

/// Quoted text, which stays text unless it is ???.
Node quoted_scalar(const std::string& text);

}  // namespace proa::deck
