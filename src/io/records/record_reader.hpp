// Reads text from the formats in which data sets are published: plain lines, JSON Lines, a JSON
// array, TSV, CSV and TMX.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "io/line_reader.hpp"
#include "io/records/row_splitter.hpp"

namespace proa::io {

enum class RecordFormat { automatic, text, json, tsv, csv, tmx };

/// The names by which decks and commands choose a format, or a meaning for quotes.
const std::vector<std::pair<const char*, RecordFormat>>& record_format_names();
const std::vector<std::pair<const char*, Quotes>>& quotes_names();

/// How a file is written. Whatever is left automatic is worked out from the file.
struct Dialect {
  RecordFormat format = RecordFormat::automatic;
  Quotes quotes = Quotes::automatic;
  /// Whether a table's first row names its columns. By default it does, unless they are numbered.
  std::optional<bool> has_header;
};

/// What to take from each record of a file.
struct RecordQuery {
  /// Each is a dotted path, a column's name or number, or a TMX language. With none, the file is
  /// plain text, and each line is a record of one field.
  std::vector<std::string> fields;
  Dialect dialect;
  /// For messages: the setting that names the fields, and the deck section that holds the dialect.
  /// The section is empty if the dialect comes from the command line.
  std::string field_setting = "--json-key";
  std::string section;
  /// Whether JSON's numbers and booleans count as text, as labels must.
  bool accepts_numbers = false;
  /// Whether the last field may be absent, as a label is from a test set.
  bool last_field_is_optional = false;

  bool is_optional(std::size_t field) const {
    return last_field_is_optional && field + 1 == fields.size();
  }
  /// Spells one of the dialect's settings as the user would write it.
  std::string setting(std::string_view name, std::string_view value) const;
};

/// A field's texts. A JSON list has several, and a field that is absent has none.
using FieldValues = std::vector<std::string>;

struct Record {
  enum class Fault { none, bad_encoding, malformed };

  /// The line on which the record starts, counting from 1.
  std::int64_t line = 0;
  std::vector<FieldValues> fields;
  /// Whether this is no record, but a blank line among JSON Lines.
  bool is_padding = false;
  /// A bad record has no fields, and says what is wrong with it. Reading can go on after it.
  Fault fault = Fault::none;
  std::string reason;
  /// A line of JSON that `next_unparsed` left for `parse_json_line`.
  std::string unparsed_json;

  void fail(Fault kind, std::string why);
  /// Fails, and returns false, if `text` is not valid UTF-8.
  bool check_encoding(std::string_view text);
  /// The fault, with its place in the file `name`.
  std::string describe_fault(const std::string& name) const;
  /// Roughly the memory that it takes.
  std::size_t bytes() const;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(line, fields, is_padding, fault, reason, unparsed_json);
  }
};

class RecordReader {
 public:
  explicit RecordReader(std::unique_ptr<LineReader> lines, RecordQuery query);
  RecordReader(const RecordReader&) = delete;
  RecordReader& operator=(const RecordReader&) = delete;
  virtual ~RecordReader() = default;

  /// Returns nothing at the end. It throws if the file is too broken to find the next record in.
  std::optional<Record> next();
  /// Like `next`, but a line of JSON is left for `parse_json_line`, which other threads can call.
  virtual std::optional<Record> next_unparsed() = 0;

  const LineReader& input() const { return *lines_; }

 protected:
  LineReader& lines() { return *lines_; }
  const RecordQuery& query() const { return query_; }

 private:
  std::unique_ptr<LineReader> lines_;
  RecordQuery query_;
};

/// The path "-" is standard input. The format follows from the file's extension, or failing that
/// from its first character.
std::unique_ptr<RecordReader> open_records(const std::string& path, const RecordQuery& query);

/// Fills in the fields of a record that has `unparsed_json`, and leaves any other as it is.
void parse_json_line(Record& record, const RecordQuery& query);

/// What the extension says, after that of any compression. It is `automatic` if it says nothing.
RecordFormat format_by_extension(const std::string& path);

/// Reads a whole file. Padding is left out, and a bad record throws.
std::vector<Record> read_records(const std::string& path, const RecordQuery& query);

}  // namespace proa::io
