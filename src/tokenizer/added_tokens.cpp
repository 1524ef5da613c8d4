#include "tokenizer/added_tokens.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/errors.hpp"

namespace proa::tokenizer {

void AddedTokens::add(const nlohmann::json& token, const std::string& content) {
  if (token.value("single_word", false))
    throw InputError("proa lacks single_word, which {} asks for", content);
  if (content.empty()) return;
  const auto length = [](const Entry& entry) { return entry.content.size(); };
  entries_.insert(
      std::ranges::upper_bound(entries_, content.size(), std::greater(), length),
      {content, token.at("id"), token.value("lstrip", false), token.value("rstrip", false)});
  if (first_bytes_.find(content.front()) == std::string::npos) first_bytes_ += content.front();
}

void AddedTokens::encode(std::string_view text,
                         const std::function<void(std::string_view)>& encode_rest,
                         Tokens& tokens) const {
  constexpr std::string_view blanks = " \t\r\n";
  for (std::size_t at = 0; (at = text.find_first_of(first_bytes_, at)) != std::string_view::npos;) {
    const auto token = std::ranges::find_if(
        entries_, [&](const Entry& entry) { return text.substr(at).starts_with(entry.content); });
    if (token == entries_.end()) {
      ++at;
      continue;
    }
    const std::string_view before = text.substr(0, at);
    encode_rest(token->strips_left ? before.substr(0, before.find_last_not_of(blanks) + 1)
                                   : before);
    tokens.push_back(token->id);
    text.remove_prefix(std::exchange(at, 0) + token->content.size());
    if (token->strips_right)
      text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  }
  encode_rest(text);
}

}  // namespace proa::tokenizer
