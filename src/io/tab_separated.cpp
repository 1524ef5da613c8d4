#include "io/tab_separated.hpp"

#include "base/errors.hpp"
#include "base/words.hpp"
#include "io/line_reader.hpp"

namespace proa::io {
namespace {

std::string inside_quotes(const std::string& field) { return field.substr(1, field.size() - 2); }

/// Whether the field is wrapped in quotes, with each inner quote doubled.
bool is_quoted(const std::string& field) {
  return field.size() >= 2 && field.front() == '"' && field.back() == '"' &&
         replaced(inside_quotes(field), "\"\"", "").find('"') == std::string::npos;
}

struct Quoting {
  /// These count the quoted fields, the quoted fields that contain doubled quotes, and the unquoted
  /// fields that contain a quote or a comma.
  std::int64_t quoted = 0, doubled = 0, stray = 0, bare_commas = 0;
  std::int64_t first_stray_line = 0;
};

Quoting survey(const std::vector<TableRow>& rows) {
  Quoting found;
  for (const TableRow& row : rows) {
    for (const std::string& field : row.fields) {
      if (is_quoted(field)) {
        ++found.quoted;
        found.doubled += inside_quotes(field).find('"') != std::string::npos ? 1 : 0;
      } else if (field.find('"') != std::string::npos) {
        if (found.stray++ == 0) found.first_stray_line = row.line;
      } else if (field.find(',') != std::string::npos) {
        ++found.bare_commas;
      }
    }
  }
  return found;
}

void undo_spreadsheet_quoting(std::vector<TableRow>& rows, const std::string& path) {
  const Quoting found = survey(rows);
  if (found.stray > 0 && found.doubled > found.stray)
    throw InputError(
        "{}:{}: a spreadsheet saved this file, after it had merged rows at an unmatched quote; use "
        "the original, or open it with no text delimiter",
        path, found.first_stray_line);
  if (found.stray > 0 || (found.doubled == 0 && found.bare_commas > 0)) return;
  for (TableRow& row : rows)
    for (std::string& field : row.fields)
      if (is_quoted(field)) field = replaced(inside_quotes(field), "\"\"", "\"");
}

}  // namespace

std::vector<TableRow> read_tab_separated(const std::string& path) {
  std::vector<TableRow> rows;
  LineReader reader(path);
  for (std::string line; reader.next(line);) {
    if (reader.line_number() == 1 &&
        (line.starts_with("PK\3\4") || line.starts_with("\xD0\xCF\x11\xE0")))
      throw InputError("{} is a workbook or an archive; save it as tab-separated UTF-8 text", path);
    require_utf8(line, path, reader.line_number());
    if (!trimmed(line).empty()) rows.push_back({reader.line_number(), split(line, '\t')});
  }
  if (rows.empty()) throw InputError("{} is empty", path);
  if (rows.front().fields.size() == 1)
    throw InputError(
        "{}:{} has no tab; save the file with tabs between its columns, not commas or semicolons",
        path, rows.front().line);
  undo_spreadsheet_quoting(rows, path);
  return rows;
}

}  // namespace proa::io
