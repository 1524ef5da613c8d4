#include "convert/export_folder.hpp"

#include "base/errors.hpp"
#include "base/files.hpp"

namespace proa::convert {

void write_export_folder(const std::string& folder,
                         const std::function<void(const std::filesystem::path&)>& fill) {
  namespace fs = std::filesystem;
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
    fill(partial);
    publish(whole);
  } catch (...) {
    fs::remove_all(partial, fault);
    throw;
  }
}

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

}  // namespace proa::convert
