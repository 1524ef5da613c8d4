#include "convert/hf/export.hpp"

#include <filesystem>
#include <nlohmann/json.hpp>

#include "base/console.hpp"
#include "base/errors.hpp"
#include "convert/hf/family.hpp"
#include "convert/hf/generation_config.hpp"
#include "convert/hf/tokenizer_export.hpp"
#include "deck/tokenizers.hpp"
#include "io/safetensors.hpp"

namespace proa::convert {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;

/// A multilingual model's defaults become the languages of its run, if that had one pair.
PretrainedModel with_languages_of_run(PretrainedModel model) {
  const tokenizer::Tokenizer& tokenizer = model.tokenizers.source;
  if (!tokenizer.frames_languages()) return model;
  tokenizer::SpecialTokens special = tokenizer.special();
  const auto choose = [&](const std::vector<std::string>& codes, std::string& code) {
    if (codes.size() > 1) code.clear();
    if (codes.size() == 1 && special.languages.contains(codes.front())) code = codes.front();
  };
  choose(model.config.translation.source_languages, special.default_source);
  choose(model.config.translation.target_languages, special.default_target);
  model.tokenizers.source = {tokenizer.files(), model.path, special};
  return model;
}

void write_folder(const PretrainedModel& source, const std::string& type, DType precision,
                  const fs::path& folder) {
  const model::ModelConfig& model = source.config.model;
  constexpr std::array precision_names{"float32", "bfloat16", "float16"};
  Json settings{{"model_type", type},
                {"vocab_size", source.rows.encoder},
                {"dtype", precision_names.at(static_cast<std::size_t>(precision))}};
  const HfFamily& family = find_family(type, source.path);
  settings.update(family.write_config(source));
  settings.update(token_id_settings(source));
  write_file(folder / "config.json", settings.dump(2) + '\n');
  if (!model.encoder_only)
    write_file(folder / "generation_config.json", write_generation_config(source).dump(2) + '\n');
  write_hf_tokenizer(folder, source);
  if (const auto prefixes = source.config.source_prefixes(); !prefixes.empty())
    note("Note: the run put {:?} before each source. In transformers, add it yourself.",
         prefixes.front());
  if (const auto& fields = source.config.fine_tuning.train.own.text_fields;
      !model.encoder_only && fields.size() == 2)
    note("Note: the run joined a pair as '{}: TEXT {}: TEXT'. In transformers, do so yourself.",
         fields[0], fields[1]);
  io::write_safetensors(folder / "model.safetensors", family.export_tensors(source), precision);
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

void export_to_hf(const PretrainedModel& model, const std::string& folder, DType precision) {
  const auto [type, obstacle] = plan_export(model.config);
  if (!obstacle.empty()) throw InputError("{} cannot be exported: {}", model.path, obstacle);
  if (model.tokenizers.second &&
      model.tokenizers.source.files().kind != tokenizer::TokenizerFiles::mapped)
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
    write_folder(with_languages_of_run(model), type, precision, partial);
    publish(whole);
  } catch (...) {
    fs::remove_all(partial, fault);
    throw;
  }
}

}  // namespace proa::convert
