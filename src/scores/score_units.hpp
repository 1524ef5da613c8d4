// The units that sacreBLEU counts.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace proa::scores {

using Units = std::vector<std::string>;

enum class BleuTokenizer { v13a, international, chinese, characters };

/// By sacreBLEU's names. The first throws an InputError at any other.
BleuTokenizer bleu_tokenizer_named(std::string_view name);
const char* name_of(BleuTokenizer tokenizer);
/// The usual one for a target language.
BleuTokenizer bleu_tokenizer_for(std::string_view language);

Units bleu_words(std::string_view line, BleuTokenizer tokenizer);
/// Words with one mark of punctuation split off, for chrF++.
Units chrf_words(std::string_view line);

}  // namespace proa::scores
