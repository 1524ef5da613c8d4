// The reader of each format. `open_records` chooses among them.
#pragma once

#include "io/records/record_reader.hpp"

namespace proa::io {

/// Reads JSON Lines or one array of records, whichever the text starts as.
std::unique_ptr<RecordReader> open_json(std::unique_ptr<LineReader> lines, RecordQuery query);
/// `query` must hold the format that was chosen. An automatic one stands for any separator.
std::unique_ptr<RecordReader> open_table(const std::string& path, std::unique_ptr<LineReader> lines,
                                         RecordQuery query);
std::unique_ptr<RecordReader> open_tmx(std::unique_ptr<LineReader> lines, RecordQuery query);

/// Whether the text starts like an array of objects or of lists.
bool starts_json_array(std::string_view text);
/// Whether a field is a column's number or a list's index.
bool is_number(std::string_view field);

}  // namespace proa::io
