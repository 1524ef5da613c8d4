#pragma once

#include <string>

namespace proa::scores {

/// Porter's stem of a lower-case English word, with the changes that NLTK makes to his rules.
std::string porter_stem(std::string word);

}  // namespace proa::scores
