#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace proa::io {

/// What a double quote means in a table.
enum class Quotes {
  /// Decided from the file, by the test that docs/fine-tuning.md describes.
  automatic,
  /// It is an ordinary character, as in GLUE's files.
  text,
  /// It encloses a field, which may then hold tabs, line breaks and doubled quotes.
  spreadsheet,
};

struct TableRow {
  /// The line on which the row starts, counting from 1.
  std::int64_t line = 0;
  std::vector<std::string> fields;
};

/// Reads a table with tabs between its columns. Blank rows are left out. Errors name `quotes_key`
/// as the setting from which `quotes` came.
std::vector<TableRow> read_tab_separated(const std::string& path, Quotes quotes,
                                         std::string_view quotes_key);

}  // namespace proa::io
