#include "convert/hf/settings_file.hpp"

#include "base/console.hpp"
#include "base/errors.hpp"
#include "base/words.hpp"
#include "io/line_reader.hpp"

namespace proa::convert {

nlohmann::json read_json(const std::string& path) {
  try {
    auto read = nlohmann::json::parse(join(io::read_lines(path), "\n"));
    if (!read.is_object()) throw InputError("{} is not a whole JSON object", path);
    return read;
  } catch (const nlohmann::json::exception& error) {
    throw InputError("{} is not a whole JSON object: {}", path, error.what());
  }
}

SettingsFile SettingsFile::read_if_present(const std::filesystem::path& path) {
  std::error_code absent;
  return {std::filesystem::exists(path, absent) ? read_json(path) : Json::object(), path};
}

bool SettingsFile::has(const std::string& key) const {
  read_.insert(key);
  return fields_.contains(key) && !fields_[key].is_null();
}

nlohmann::json SettingsFile::given(const std::string& key, const Json& fallback) const {
  return has(key) ? fields_[key] : fallback;
}

nlohmann::json SettingsFile::at(const std::string& key) const {
  if (!has(key)) throw InputError("{} lacks {}", origin_, key);
  return fields_[key];
}

void SettingsFile::require(const std::string& key, const Json& only) const {
  const Json value = given(key, only);
  if (value == only || (only.is_null() && value.empty())) return;
  throw InputError("{}: {} = {}, and proa has only {}; change it in a copy of the folder", origin_,
                   key, value.dump().substr(0, 80), only.dump());
}

void SettingsFile::without_effect(std::initializer_list<const char*> keys) const {
  read_.insert(keys.begin(), keys.end());
}

void SettingsFile::note_unread() const {
  std::vector<std::string> unread;
  for (const auto& [key, value] : fields_.items())
    if (!read_.contains(key) && !value.is_null()) unread.push_back(key);
  if (!unread.empty()) note("Note: without effect here, in {}: {}", origin_, join(unread));
}

}  // namespace proa::convert
