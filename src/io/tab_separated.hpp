#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace proa::io {

struct TableRow {
  std::int64_t line = 0;
  std::vector<std::string> fields;
};

/// Splits each line that is not blank at its tabs. Quotes are ordinary text, unless the whole file
/// has a spreadsheet's quoting, which is then removed.
std::vector<TableRow> read_tab_separated(const std::string& path);

}  // namespace proa::io
