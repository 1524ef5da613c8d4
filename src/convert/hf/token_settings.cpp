#include "convert/hf/token_settings.hpp"

#include "base/errors.hpp"

namespace proa::convert {

Token TokenSettings::id(const char* field, Token fallback) const {
  const bool is_given = config.contains(field) && !config[field].is_null();
  const std::int64_t value = is_given ? config[field].get<std::int64_t>() : fallback;
  if (value < 0 || value >= vocabulary_size)
    throw InputError("{}/config.json: {} must be an id of the tokenizer", folder, field);
  return static_cast<Token>(value);
}

}  // namespace proa::convert
