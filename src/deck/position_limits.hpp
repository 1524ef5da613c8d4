#pragma once

#include <string_view>

#include "deck/config.hpp"

namespace proa::deck {

/// Throws if `length`, which `key` sets, exceeds the stack's learned position embedding.
void require_positions(const model::ModelConfig& model, const model::StackConfig& stack,
                       Index length, std::string_view key);
void require_positions_for_training(const Config& config);

}  // namespace proa::deck
