#pragma once

#include <fstream>
#include <nlohmann/json.hpp>

#include "support/environment.hpp"

namespace proa::testing {

inline nlohmann::json golden(const std::string& name) {
  return nlohmann::json::parse(std::ifstream(data_file(name)));
}

}  // namespace proa::testing
