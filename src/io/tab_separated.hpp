#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace proa::io {

struct TableRow {
  std::int64_t line = 0;
  std::vector<std::string> fields;
};

/// The lines that are not blank, cut at tabs. A quote is ordinary text, unless the whole file is
/// quoted as a spreadsheet does it, which is then undone.
std::vector<TableRow> read_tab_separated(const std::string& path);

}  // namespace proa::io
