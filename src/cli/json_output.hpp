#pragma once

#include <nlohmann/json.hpp>

#include "base/console.hpp"

namespace proa::cli {

using Json = nlohmann::ordered_json;

inline void print_json(const Json& value) {
  print_result("{}", value.dump(2, ' ', false, Json::error_handler_t::replace));
}

}  // namespace proa::cli
