#include "convert/hf/export.hpp"

#include <filesystem>
#include <nlohmann/json.hpp>

#include "base/errors.hpp"
#include "convert/hf/family.hpp"
#include "convert/hf/tokenizer.hpp"
#include "deck/tokenizers.hpp"
#include "io/safetensors.hpp"

namespace proa::convert {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;

Json token_settings(const PretrainedModel& model) {
  const tokenizer::SpecialTokens& special = model.tokenizers.source.special();
  Json ids{{"pad_token_id", special.pad >= 0 ? special.pad : special.eos}};
  if (!model.config.model.encoder_only)
    ids.update({{"bos_token_id", special.bos},
                {"eos_token_id", special.eos},
                {"decoder_start_token_id", special.framing().decoder_start}});
  return ids;
}

Json generation_settings(const PretrainedModel& model) {
  const tokenizer::Tokenizer& tokenizer = model.tokenizers.source;
  Json settings = token_settings(model);
  settings["max_length"] = model.config.target_length();
  if (const Tokens forced = tokenizer.special().framing().target_prefix; !forced.empty())
    settings["forced_bos_token_id"] = forced.front();
  for (Index row = tokenizer.size(); row < model.rows.encoder; ++row)
    settings["suppress_tokens"].push_back(row);
  return settings;
}

void write_folder(const PretrainedModel& source, const std::string& type, const fs::path& folder) {
  const model::ModelConfig& model = source.config.model;
  Json settings{{"model_type", type}, {"vocab_size", source.rows.encoder}};
  const HfFamily& family = find_family(type, source.path);
  settings.update(family.write_config(source.config));
  settings.update(token_settings(source));
  write_file(folder / "config.json", settings.dump(2) + '\n');
  if (!model.encoder_only)
    write_file(folder / "generation_config.json", generation_settings(source).dump(2) + '\n');
  write_hf_tokenizer(folder, source.tokenizers.source, source.config);
  io::write_safetensors(folder / "model.safetensors", family.export_tensors(source));
}

}  // namespace

ExportPlan plan_export(const deck::Config& config) {
  ExportCheck check(nearest_model_type(config.model));
  find_family(check.model_type(), "").check_export(config.model, check);

  const std::vector<deck::TokenizerConfig> sides = deck::sides_of(config);
  const deck::TokenizerConfig& tokenizer = sides.front();
  const bool name_one_file = !tokenizer.path().empty() && tokenizer.path() == sides.back().path();
  check.require(sides.size() == 1 || name_one_file || config.translation.shared_tokenizer,
                "shared_tokenizer", "= true");
  check.require(tokenizer.library != deck::TokenizerLibrary::yttm || tokenizer.path().empty(),
                "encoder_tokenizer.library", "to be another than yttm");
  return {check.model_type(), check.obstacle()};
}

void export_to_hf(const PretrainedModel& model, const std::string& folder) {
  const auto [type, obstacle] = plan_export(model.config);
  if (!obstacle.empty()) throw InputError("{} cannot be exported: {}", model.path, obstacle);
  if (model.tokenizers.second)
    throw InputError("{} cannot be exported: transformers' {} has one tokenizer, not two",
                     model.path, type);
  std::error_code fault;
  const fs::path whole = (fs::absolute(folder) / "").lexically_normal().parent_path();
  const fs::path partial = partial_name(whole);
  if (fs::exists(whole, fault) && !(fs::is_directory(whole, fault) && fs::is_empty(whole, fault)))
    throw InputError("-o {} exists and is no empty folder; remove it, or choose another name",
                     folder);
  if (!fs::create_directory(partial, fault))
    throw InputError(
        "cannot make {}: {}", partial.string(),
        fault ? fault.message() : "it exists, perhaps from an export that was cut off; remove it");
  try {
    write_folder(model, type, partial);
    publish(whole);
  } catch (...) {
    fs::remove_all(partial, fault);
    throw;
  }
}

}  // namespace proa::convert
