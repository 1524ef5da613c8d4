#include "io/records/record_reader.hpp"

#include <algorithm>
#include <array>
#include <filesystem>
#include <map>

#include "base/errors.hpp"
#include "base/words.hpp"
#include "io/records/formats.hpp"

namespace proa::io {
namespace {

class PlainLines : public RecordReader {
 public:
  using RecordReader::RecordReader;

  std::optional<Record> next_unparsed() override {
    std::string line;
    if (!lines().next(line)) return std::nullopt;
    Record record{.line = lines().line_number()};
    if (record.check_encoding(line)) record.fields.emplace_back().push_back(std::move(line));
    return record;
  }
};

/// A table is left `automatic`, since its header tells which separator it has.
RecordFormat format_by_content(std::string_view start, const std::string& field) {
  start = trimmed(start);
  if (start.starts_with('{') || start.starts_with('[') ||
      start.find("\n{\"") != std::string_view::npos)
    return RecordFormat::json;
  if (start.starts_with('<')) return RecordFormat::tmx;
  // A line that can be no header is taken as bad JSON, after which a pipe can go on.
  const std::string header = lower_case(start.substr(0, start.find('\n')));
  const bool is_table = is_number(field) || header.find(lower_case(field)) != std::string::npos ||
                        header.find_first_of("\t,;") != std::string::npos;
  return is_table ? RecordFormat::automatic : RecordFormat::json;
}

}  // namespace

const std::vector<std::pair<const char*, RecordFormat>>& record_format_names() {
  static const std::vector<std::pair<const char*, RecordFormat>> names{
      {"auto", RecordFormat::automatic}, {"text", RecordFormat::text},
      {"jsonl", RecordFormat::json},     {"json", RecordFormat::json},
      {"tsv", RecordFormat::tsv},        {"csv", RecordFormat::csv},
      {"tmx", RecordFormat::tmx}};
  return names;
}

const std::vector<std::pair<const char*, Quotes>>& quotes_names() {
  static const std::vector<std::pair<const char*, Quotes>> names{
      {"auto", Quotes::automatic}, {"text", Quotes::text}, {"spreadsheet", Quotes::spreadsheet}};
  return names;
}

std::string RecordQuery::setting(std::string_view name, std::string_view value) const {
  return section.empty() ? fmt::format("--{} {}", name, value)
                         : fmt::format("{}.{}={}", section, name, value);
}

void Record::fail(Fault kind, std::string why) {
  fields.clear();
  fault = kind;
  reason = std::move(why);
}

bool Record::check_encoding(std::string_view text) {
  std::string why = describe_bad_utf8(text);
  if (why.empty()) return true;
  fail(Fault::bad_encoding, std::move(why));
  return false;
}

std::string Record::describe_fault(const std::string& name) const {
  return fmt::format("{}:{}: {}", name, line, reason);
}

std::size_t Record::bytes() const {
  std::size_t total = sizeof(Record) + unparsed_json.size();
  for (const FieldValues& values : fields)
    for (const std::string& text : values) total += text.size();
  return total;
}

RecordReader::RecordReader(std::unique_ptr<LineReader> lines, RecordQuery query)
    : lines_(std::move(lines)), query_(std::move(query)) {}

std::optional<Record> RecordReader::next() {
  std::optional<Record> record = next_unparsed();
  if (record) parse_json_line(*record, query_);
  return record;
}

bool is_number(std::string_view field) {
  constexpr std::size_t most_digits = 9;
  return !field.empty() && field.size() <= most_digits &&
         field.find_first_not_of("0123456789") == std::string_view::npos;
}

RecordFormat format_by_extension(const std::string& path) {
  static const std::map<std::string, RecordFormat> formats{
      {".jsonl", RecordFormat::json},  {".json", RecordFormat::json},
      {".ndjson", RecordFormat::json}, {".tsv", RecordFormat::tsv},
      {".csv", RecordFormat::csv},     {".tmx", RecordFormat::tmx}};
  constexpr std::array<std::string_view, 5> compressed{".gz", ".zst", ".zstd", ".xz", ".bz2"};
  std::filesystem::path name = lower_case(path);
  if (std::ranges::count(compressed, name.extension().string()) > 0) name.replace_extension();
  const auto found = formats.find(name.extension());
  return found == formats.end() ? RecordFormat::automatic : found->second;
}

std::unique_ptr<RecordReader> open_records(const std::string& path, const RecordQuery& query) {
  auto lines = std::make_unique<LineReader>(path);
  if (query.fields.empty()) return std::make_unique<PlainLines>(std::move(lines), query);
  RecordQuery settled = query;
  RecordFormat& format = settled.dialect.format;
  if (format == RecordFormat::text)
    throw InputError("plain text has no fields; remove {} or {}", query.field_setting,
                     query.setting("format", "text"));
  if (format == RecordFormat::automatic) format = format_by_extension(path);
  if (format == RecordFormat::automatic)
    format = format_by_content(lines->peek(), query.fields.front());
  if (format == RecordFormat::json) return open_json(std::move(lines), settled);
  if (format == RecordFormat::tmx) return open_tmx(std::move(lines), settled);
  return open_table(path, std::move(lines), settled);
}

std::vector<Record> read_records(const std::string& path, const RecordQuery& query) {
  const std::unique_ptr<RecordReader> reader = open_records(path, query);
  std::vector<Record> records;
  while (std::optional<Record> record = reader->next()) {
    if (record->fault != Record::Fault::none)
      throw InputError("{}", record->describe_fault(reader->input().name()));
    if (!record->is_padding) records.push_back(*std::move(record));
  }
  return records;
}

}  // namespace proa::io
