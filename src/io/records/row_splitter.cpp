#include "io/records/row_splitter.hpp"

#include <csv.h>

#include <algorithm>
#include <utility>

#include "base/errors.hpp"
#include "base/words.hpp"

namespace proa::io {
namespace {

/// Whether the field is wrapped in quotes, with each inner quote doubled.
bool is_enclosed(std::string_view field) {
  if (field.size() < 2 || field.front() != '"' || field.back() != '"') return false;
  field = field.substr(1, field.size() - 2);
  for (std::size_t at = 0; (at = field.find('"', at)) != std::string_view::npos; at += 2)
    if (field.substr(at, 2) != "\"\"") return false;
  return true;
}

}  // namespace

RowSplitter::RowSplitter(char separator, Quotes quotes) : separator_(separator) {
  if (quotes != Quotes::text) reset_parser();
}

void RowSplitter::reset_parser() {
  parser_.reset(new csv_parser{}, [](csv_parser* parser) {
    csv_free(parser);
    delete parser;
  });
  csv_init(parser_.get(), CSV_STRICT | CSV_REPALL_NL);
  csv_set_delim(parser_.get(), separator_);
  csv_set_blk_size(parser_.get(), std::size_t{1} << 16U);
  // By default libcsv would trim the fields, and end a row at a CR too.
  csv_set_space_func(parser_.get(), [](unsigned char /*byte*/) { return 0; });
  csv_set_term_func(parser_.get(), [](unsigned char byte) { return byte == '\n' ? 1 : 0; });
}

RowSplitter::State RowSplitter::add_line(const std::string& line) {
  if (!parser_) {
    fields_ = split(line, separator_);
    return State::complete;
  }
  if (std::exchange(has_ended_row_, false)) fields_.clear();
  const auto end_field = [](void* bytes, std::size_t size, void* self) {
    static_cast<RowSplitter*>(self)->fields_.emplace_back(
        std::string_view(static_cast<const char*>(bytes), size));
  };
  const auto end_row = [](int /*terminator*/, void* self) {
    static_cast<RowSplitter*>(self)->has_ended_row_ = true;
  };
  for (const std::string_view part : {std::string_view(line), std::string_view("\n")}) {
    if (csv_parse(parser_.get(), part.data(), part.size(), end_field, end_row, this) == part.size())
      continue;
    fields_.clear();
    reset_parser();
    return State::misplaced_quote;
  }
  return has_ended_row_ ? State::complete : State::inside_quotes;
}

std::vector<std::string> RowSplitter::take_row() { return std::exchange(fields_, {}); }

void QuoteEvidence::add_line(const std::string& line) {
  ++lines_;
  if (state_ != RowSplitter::State::misplaced_quote) state_ = as_spreadsheet_.add_line(line);
  if (trimmed(line).empty()) return;
  const std::vector<std::string> fields = split(line, '\t');
  if (first_width_ == 0) first_width_ = fields.size();
  widths_differ_ = widths_differ_ || fields.size() != first_width_;
  for (const std::string& field : fields) {
    if (is_enclosed(field)) {
      doubled_ += std::ranges::count(field, '"') > 2 ? 1 : 0;
    } else if (field.find('"') != std::string::npos) {
      if (stray_++ == 0) first_stray_line_ = lines_;
    } else if (field.find(',') != std::string::npos) {
      ++bare_commas_;
    }
  }
}

bool QuoteEvidence::has_broken_cells() const {
  return widths_differ_ && stray_ > 0 && state_ == RowSplitter::State::complete;
}

Quotes QuoteEvidence::decide(const std::string& path, const std::string& setting) const {
  if (stray_ > 0 && doubled_ > stray_)
    throw InputError(
        "{}:{}: a spreadsheet saved this file, and a cell here holds a tab or a line break. If it "
        "merged rows at an unmatched quote, use the original, or open it with no text delimiter. "
        "If the cell is right, set {}",
        path, first_stray_line_, setting);
  const bool is_text = stray_ > 0 || (doubled_ == 0 && bare_commas_ > 0);
  return is_text ? Quotes::text : Quotes::spreadsheet;
}

bool is_blank_row(const std::vector<std::string>& fields) {
  return std::ranges::all_of(fields,
                             [](const std::string& field) { return trimmed(field).empty(); });
}

}  // namespace proa::io
