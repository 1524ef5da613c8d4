#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "io/records/row_splitter.hpp"

namespace proa::io {

struct TableRow {
  /// The line on which the row starts, counting from 1.
  std::int64_t line = 0;
  std::vector<std::string> fields;
};

/// Reads a whole table with tabs between its columns, whose rows may differ in width. Blank rows
/// are left out. Errors name `quotes_key` as the setting from which `quotes` came.
std::vector<TableRow> read_tab_separated(const std::string& path, Quotes quotes,
                                         std::string_view quotes_key);

}  // namespace proa::io
