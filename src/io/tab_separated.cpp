#include "io/tab_separated.hpp"

#include <csv.h>

#include <algorithm>
#include <utility>

#include "base/errors.hpp"
#include "base/words.hpp"
#include "io/line_reader.hpp"

namespace proa::io {
namespace {

using Lines = std::vector<std::string>;

std::vector<TableRow> split_at_tabs(const Lines& lines) {
  std::vector<TableRow> rows;
  for (const std::string& line : lines) rows.push_back({std::ssize(rows) + 1, split(line, '\t')});
  return rows;
}

/// Reads a spreadsheet's quoting with libcsv.
class SpreadsheetParser {
 public:
  SpreadsheetParser() {
    csv_init(&parser_, CSV_STRICT | CSV_STRICT_FINI | CSV_REPALL_NL);
    csv_set_delim(&parser_, CSV_TAB);
    // By default libcsv would trim the fields, and end a row at a CR too.
    csv_set_space_func(&parser_, [](unsigned char /*byte*/) { return 0; });
    csv_set_term_func(&parser_, [](unsigned char byte) { return byte == '\n' ? 1 : 0; });
  }
  SpreadsheetParser(const SpreadsheetParser&) = delete;
  SpreadsheetParser& operator=(const SpreadsheetParser&) = delete;
  ~SpreadsheetParser() { csv_free(&parser_); }

  std::vector<TableRow> parse(const Lines& lines, const std::string& path,
                              std::string_view quotes_key) {
    for (const std::string& text : lines) {
      const std::string line = text + '\n';
      ++line_number_;
      if (csv_parse(&parser_, line.data(), line.size(), end_field, end_row, this) != line.size())
        throw InputError("{}:{}: a quote is not where a spreadsheet would put it; set {}=text",
                         path, line_number_, quotes_key);
    }
    if (csv_fini(&parser_, end_field, end_row, this) != 0)
      throw InputError("{}:{}: a quote is never closed; close it, or set {}=text", path, row_.line,
                       quotes_key);
    return std::move(rows_);
  }

 private:
  static void end_field(void* bytes, std::size_t size, void* self) {
    auto& table = *static_cast<SpreadsheetParser*>(self);
    table.row_.fields.emplace_back(std::string_view(static_cast<const char*>(bytes), size));
  }

  static void end_row(int /*terminator*/, void* self) {
    auto& table = *static_cast<SpreadsheetParser*>(self);
    table.rows_.push_back(std::exchange(table.row_, {.line = table.line_number_ + 1}));
  }

  csv_parser parser_{};
  std::vector<TableRow> rows_;
  TableRow row_{.line = 1};
  std::int64_t line_number_ = 0;
};

/// Whether the field is wrapped in quotes, with each inner quote doubled.
bool is_enclosed(const std::string& field) {
  if (field.size() < 2 || field.front() != '"' || field.back() != '"') return false;
  return replaced(field.substr(1, field.size() - 2), "\"\"", "").find('"') == std::string::npos;
}

/// Counts of fields, from which we tell who wrote the quotes.
struct QuoteEvidence {
  /// Enclosed fields with a doubled quote inside, which only a spreadsheet writes.
  std::int64_t doubled = 0;
  /// Other fields with a quote, which a spreadsheet would have enclosed.
  std::int64_t stray = 0;
  std::int64_t first_stray_line = 0;
  /// Fields with a comma and no quotes. Spreadsheets usually enclose those too.
  std::int64_t bare_commas = 0;
};

QuoteEvidence gather_evidence(const std::vector<TableRow>& rows) {
  QuoteEvidence found;
  for (const TableRow& row : rows) {
    for (const std::string& field : row.fields) {
      if (is_enclosed(field)) {
        found.doubled += std::ranges::count(field, '"') > 2 ? 1 : 0;
      } else if (field.find('"') != std::string::npos) {
        if (found.stray++ == 0) found.first_stray_line = row.line;
      } else if (field.find(',') != std::string::npos) {
        ++found.bare_commas;
      }
    }
  }
  return found;
}

Quotes decide_quotes(const Lines& lines, const std::string& path, std::string_view quotes_key) {
  const QuoteEvidence found = gather_evidence(split_at_tabs(lines));
  if (found.stray > 0 && found.doubled > found.stray)
    throw InputError(
        "{}:{}: a spreadsheet saved this file, and a cell here holds a tab or a line break. If it "
        "merged rows at an unmatched quote, use the original, or open it with no text delimiter. "
        "If the cell is right, set {}=spreadsheet",
        path, found.first_stray_line, quotes_key);
  const bool is_text = found.stray > 0 || (found.doubled == 0 && found.bare_commas > 0);
  return is_text ? Quotes::text : Quotes::spreadsheet;
}

bool is_blank(const TableRow& row) {
  return std::ranges::all_of(row.fields,
                             [](const std::string& field) { return trimmed(field).empty(); });
}

}  // namespace

std::vector<TableRow> read_tab_separated(const std::string& path, Quotes quotes,
                                         std::string_view quotes_key) {
  const Lines lines = read_lines(path);
  if (quotes == Quotes::automatic) quotes = decide_quotes(lines, path, quotes_key);
  std::vector<TableRow> rows = quotes == Quotes::text
                                   ? split_at_tabs(lines)
                                   : SpreadsheetParser().parse(lines, path, quotes_key);
  std::erase_if(rows, is_blank);
  if (rows.empty()) throw InputError("{} is empty", path);
  if (rows.front().fields.size() == 1)
    throw InputError(
        "{}:{} has no tab; save the file with tabs between its columns, not commas or semicolons",
        path, rows.front().line);
  return rows;
}

}  // namespace proa::io
