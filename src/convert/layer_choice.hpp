#pragma once

#include "convert/pretrained.hpp"

namespace proa::convert {

/// Reduces each stack of `model` to the layers that `choice` lists, in that order.
void keep_chosen_layers(const deck::PretrainedConfig& choice, PretrainedModel& model);

}  // namespace proa::convert
