// The words or characters over which sacreBLEU counts n-grams.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace proa::scores {

using Units = std::vector<std::string>;

enum class BleuTokenizer { v13a, international, chinese, characters, none };

/// These convert from and to sacreBLEU's names. An unknown name throws an InputError.
BleuTokenizer bleu_tokenizer_named(std::string_view name);
const char* name_of(BleuTokenizer tokenizer);
/// The usual BLEU tokenizer for a target language.
BleuTokenizer bleu_tokenizer_for(std::string_view language);

Units bleu_words(std::string_view line, BleuTokenizer tokenizer);
/// Splits a line into words for chrF++, separating one punctuation character from either end.
Units chrf_words(std::string_view line);

}  // namespace proa::scores
