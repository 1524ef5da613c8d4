#pragma once

#include <string>

namespace proa::deck {

/// Every key with its default and meaning, as the Markdown of docs/keys.md.
std::string key_reference();

}  // namespace proa::deck
