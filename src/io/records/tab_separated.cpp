#include "io/records/tab_separated.hpp"

#include "base/errors.hpp"
#include "io/line_reader.hpp"

namespace proa::io {

std::vector<TableRow> read_tab_separated(const std::string& path, Quotes quotes,
                                         std::string_view quotes_key) {
  const std::vector<std::string> lines = read_lines(path);
  if (quotes == Quotes::automatic) {
    QuoteEvidence evidence;
    for (const std::string& line : lines) evidence.add_line(line);
    quotes = evidence.decide(path, fmt::format("{}=spreadsheet", quotes_key));
  }

  RowSplitter splitter('\t', quotes);
  std::vector<TableRow> rows;
  std::int64_t row_start = 1;
  for (std::int64_t number = 1; number <= std::ssize(lines); ++number) {
    const RowSplitter::State state = splitter.add_line(lines[number - 1]);
    if (state == RowSplitter::State::misplaced_quote)
      throw InputError("{}:{}: a quote is not where a spreadsheet would put it; set {}=text", path,
                       number, quotes_key);
    if (state == RowSplitter::State::inside_quotes) continue;
    if (std::vector<std::string> fields = splitter.take_row(); !is_blank_row(fields))
      rows.push_back({row_start, std::move(fields)});
    row_start = number + 1;
  }
  if (row_start <= std::ssize(lines))
    throw InputError("{}:{}: a quote is never closed; close it, or set {}=text", path, row_start,
                     quotes_key);
  if (rows.empty()) throw InputError("{} is empty", path);
  if (rows.front().fields.size() == 1)
    throw InputError(
        "{}:{} has no tab; save the file with tabs between its columns, not commas or semicolons",
        path, rows.front().line);
  return rows;
}

}  // namespace proa::io
