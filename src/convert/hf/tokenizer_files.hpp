// Finds the vocabulary in a transformers folder, and applies the settings that change it.
#pragma once

#include "convert/hf/settings_file.hpp"
#include "convert/hf/tokenizer_classes.hpp"
#include "deck/config.hpp"
#include "tokenizer/pieces.hpp"

namespace proa::convert {

/// A folder's tokenizer_config.json, with the older files that say the same.
class TokenizerSettings {
 public:
  explicit TokenizerSettings(const std::filesystem::path& folder);

  const SettingsFile& file() const { return file_; }
  /// The text of a token such as "eos_token". It is empty if the folder names none.
  std::string token(const std::string& role) const;
  /// All the tokens that the files add, as entries of a tokenizer.json. One may lack its `id`.
  std::vector<nlohmann::json> added_tokens() const;
  void note_unread() const;

 private:
  nlohmann::json from_either(const std::string& key) const;

  SettingsFile file_, special_tokens_map_;
  nlohmann::json added_ids_;
};

/// Returns the files of the source's tokenizer, and for Marian those of the target's. `offered` is
/// used if the folder has none. `rows` is the size of the embedding.
std::vector<tokenizer::TokenizerFiles> read_tokenizer_files(const std::filesystem::path& folder,
                                                            const TokenizerClass& kind,
                                                            const TokenizerSettings& settings,
                                                            const deck::TokenizerConfig& offered,
                                                            Index rows);

}  // namespace proa::convert
