// generation_config.json, in both directions.
#pragma once

#include "convert/hf/config_reader.hpp"
#include "convert/pretrained.hpp"

namespace proa::convert {

/// Sets the deck's keys from a folder's generation settings. The tokens that start and end an
/// output are the tokenizer's concern, and are left out. `tokens` is the size of the target's
/// vocabulary.
void read_generation_config(const SettingsFile& file, Index tokens, ConfigReader& deck);

/// The ids of pad, bos, eos and the decoder's start, which config.json has too.
nlohmann::json token_id_settings(const PretrainedModel& model);
/// Notes whatever transformers will do differently.
nlohmann::json write_generation_config(const PretrainedModel& model);

}  // namespace proa::convert
