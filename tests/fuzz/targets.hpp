// One function for each parser of ours. It may refuse its bytes with an InputError, and nothing
// else.
#pragma once

#include <map>
#include <string>

namespace proa::fuzz {

/// `scratch` is a path, and a prefix of paths, that it may write.
using Target = void (*)(const std::string& bytes, const std::string& scratch);

const std::map<std::string, Target>& targets();

}  // namespace proa::fuzz
