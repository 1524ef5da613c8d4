#pragma once

#include <string>

#include "base/share.hpp"

namespace proa::data {

struct Splits {
  Range train, validation, test;
};

/// Splits a corpus's documents as NeMo does, by a `splits_string` such as "949,45,5".
Splits split_documents(const std::string& shares, std::int64_t documents);

}  // namespace proa::data
