#include <algorithm>
#include <filesystem>

#include "base/errors.hpp"
#include "base/words.hpp"
#include "io/records/formats.hpp"
#include "io/unicode.hpp"

namespace proa::io {
namespace {

using Cells = std::vector<std::string>;

/// The columns of this name. Case matters only if some column has exactly the name.
std::vector<std::size_t> columns_named(const std::string& name, const Cells& header) {
  std::vector<std::size_t> exact, alike;
  for (std::size_t column = 0; column < header.size(); ++column) {
    if (trimmed(header[column]) == name) exact.push_back(column);
    if (lower_case(trimmed(header[column])) == lower_case(name)) alike.push_back(column);
  }
  return exact.empty() ? alike : exact;
}

/// The first rows of `text`, if it is split at `separator`.
std::vector<Cells> opening_rows(std::string_view text, char separator) {
  constexpr std::size_t enough = 50;
  std::vector<std::string> lines = split(text, '\n');
  if (lines.size() > 1) lines.pop_back();  // it may be cut short
  RowSplitter splitter(separator, Quotes::spreadsheet);
  std::vector<Cells> rows;
  for (std::string& line : lines) {
    if (line.ends_with('\r')) line.pop_back();
    const RowSplitter::State state = splitter.add_line(line);
    if (state == RowSplitter::State::inside_quotes) continue;
    Cells row =
        state == RowSplitter::State::complete ? splitter.take_row() : split(line, separator);
    if (!is_blank_row(row)) rows.push_back(std::move(row));
    if (rows.size() == enough) break;
  }
  return rows;
}

/// Spreadsheets write semicolons in a CSV file wherever the comma is the decimal mark. So the
/// separator is the one under which the header has the named columns, or else the rows are even.
char choose_separator(std::string_view start, const RecordQuery& query) {
  const std::string_view candidates = query.dialect.format == RecordFormat::csv ? ",;\t" : "\t,;";
  const auto fitness = [&](char separator) {
    const std::vector<Cells> rows = opening_rows(start, separator);
    if (rows.empty() || rows.front().size() == 1) return std::pair<std::ptrdiff_t, bool>();
    const auto is_found = [&](const std::string& field) {
      return !is_number(field) && !columns_named(field, rows.front()).empty();
    };
    const auto is_as_wide = [&](const Cells& row) { return row.size() == rows.front().size(); };
    return std::pair(std::ranges::count_if(query.fields, is_found),
                     std::ranges::all_of(rows, is_as_wide));
  };
  return std::ranges::max(candidates, {}, fitness);
}

/// This reads the whole file. A pipe cannot be read twice, so it is taken as a spreadsheet's, and
/// any other kind of quote in it is refused.
Quotes choose_quotes(const std::string& path, char separator, const RecordQuery& query) {
  if (query.dialect.quotes != Quotes::automatic) return query.dialect.quotes;
  std::error_code unreadable;
  if (separator != '\t' || path == "-" || !std::filesystem::is_regular_file(path, unreadable))
    return Quotes::spreadsheet;
  QuoteEvidence evidence;
  LineReader lines(path);
  for (std::string line; lines.next(line);) evidence.add_line(line);
  if (evidence.has_broken_cells()) return Quotes::spreadsheet;
  return evidence.decide(path, query.setting("quotes", "spreadsheet"));
}

class Table : public RecordReader {
 public:
  Table(std::unique_ptr<LineReader> input, RecordQuery wanted, char separator, Quotes quotes)
      : RecordReader(std::move(input), std::move(wanted)), splitter_(separator, quotes) {
    Record first;
    Cells header;
    if (query().dialect.has_header.value_or(!std::ranges::all_of(query().fields, is_number))) {
      if (!read_row(first, header)) return;
      if (first.fault != Record::Fault::none)
        throw InputError("{}", first.describe_fault(lines().name()));
      set_width(header);
    }
    for (std::size_t field = 0; field < query().fields.size(); ++field)
      columns_.push_back(find_column(field, header, first.line));
  }

  std::optional<Record> next_unparsed() override {
    Record record;
    Cells cells;
    if (!read_row(record, cells)) return std::nullopt;
    if (record.fault != Record::Fault::none) return record;
    if (width_ == 0) set_width(cells);
    while (cells.size() > width_ && trimmed(cells.back()).empty()) cells.pop_back();
    if (cells.size() > width_ || cells.size() < filled_width_) {
      record.fail(Record::Fault::malformed,
                  fmt::format("the row has {}, and the first row has {}",
                              counted(std::ssize(cells), "field"), filled_width_));
      return record;
    }
    for (std::size_t field = 0; field < columns_.size(); ++field) {
      if (columns_[field] >= width_ && !query().is_optional(field))
        throw InputError("{}: {} asks for column {}, but the table has {}", lines().name(),
                         query().field_setting, columns_[field] + 1, width_);
      FieldValues& values = record.fields.emplace_back();
      if (columns_[field] < width_)
        values.push_back(columns_[field] < cells.size() ? cells[columns_[field]] : "");
    }
    return record;
  }

 private:
  static constexpr std::size_t absent = std::string::npos;

  void set_width(const Cells& row) {
    width_ = filled_width_ = row.size();
    while (trimmed(row[filled_width_ - 1]).empty()) --filled_width_;
  }

  std::size_t find_column(std::size_t field, const Cells& header, std::int64_t line) {
    const std::string& name = query().fields[field];
    if (is_number(name)) {
      if (std::stoul(name) == 0)
        throw InputError("{} asks for column 0, but columns count from 1", query().field_setting);
      return std::stoul(name) - 1;
    }
    if (header.empty())
      throw InputError("{} names the column {:?}, but with {} columns have only numbers",
                       query().field_setting, name, query().setting("header", "false"));
    const std::vector<std::size_t> found = columns_named(name, header);
    if (found.size() == 1) return found.front();
    if (found.empty() && query().is_optional(field)) return absent;
    Cells shown;
    for (const std::string& cell : header)
      shown.push_back(fmt::format("{:?}", as_valid_utf8(cell.substr(0, 40))));
    throw InputError(
        "{}:{}: the header has {} column {:?} among {}; in {}, give a name from the table's first "
        "row, or a number from 1",
        lines().name(), line, found.empty() ? "no" : "more than one", name, join_first(shown, 20),
        query().field_setting);
  }

  /// Reads the next row that is not blank, and notes its line and any fault in `record`. Returns
  /// false at the end of the file.
  bool read_row(Record& record, Cells& cells) {
    using State = RowSplitter::State;
    State state = State::complete;
    std::size_t bytes = 0;
    for (std::string line; bytes <= LineReader::longest_line && lines().next(line);) {
      if (state == State::complete) record = {.line = lines().line_number()};
      record.check_encoding(line);
      state = splitter_.add_line(line);
      bytes = state == State::inside_quotes ? bytes + line.size() + 1 : 0;
      if (state == State::misplaced_quote) {
        record.fail(Record::Fault::malformed,
                    "a quote is not where a spreadsheet would put it; "
                    "if quotes are text here, set " +
                        query().setting("quotes", "text"));
        // After a quote that spans lines, we cannot tell how many rows it has swallowed.
        if (record.line < lines().line_number())
          throw InputError("{}", record.describe_fault(lines().name()));
        return true;
      }
      if (state != State::complete) continue;
      cells = splitter_.take_row();
      // That is how a table of one column writes an empty text.
      if (!is_blank_row(cells) || (width_ == 1 && line == "\"\"")) return true;
    }
    if (state == State::inside_quotes)
      throw InputError("{}:{}: a quote is never closed; close it, or set {}", lines().name(),
                       record.line, query().setting("quotes", "text"));
    return false;
  }

  RowSplitter splitter_;
  /// The number of fields in the first row, with and without any empty ones at its end.
  std::size_t width_ = 0, filled_width_ = 0;
  std::vector<std::size_t> columns_;
};

}  // namespace

std::unique_ptr<RecordReader> open_table(const std::string& path, std::unique_ptr<LineReader> lines,
                                         RecordQuery query) {
  const char separator = choose_separator(lines->peek(), query);
  const Quotes quotes = choose_quotes(path, separator, query);
  return std::make_unique<Table>(std::move(lines), std::move(query), separator, quotes);
}

}  // namespace proa::io
