#include "io/records/documents.hpp"

#include <utility>

#include "base/errors.hpp"
#include "base/files.hpp"
#include "base/words.hpp"

namespace proa::io {

RecordQuery DocumentFiles::query_for(std::size_t file) const {
  RecordQuery settled = query;
  const RecordFormat format = query.dialect.format;
  // Scripts pass --json-key together with --format text, which overrules it.
  if (format == RecordFormat::text) settled.fields.clear();
  const bool is_named_as_json =
      format == RecordFormat::automatic && format_by_extension(paths[file]) == RecordFormat::json;
  const bool has_fields =
      is_named_as_json || (format != RecordFormat::automatic && format != RecordFormat::text);
  if (settled.fields.empty() && has_fields) settled.fields = {"text"};
  return settled;
}

std::string take_document(Record& record, std::size_t field, const RecordQuery& query) {
  if (record.is_padding) return {};
  FieldValues& values = record.fields.at(field);
  std::string text = values.size() == 1 ? std::move(values.front()) : join(values, " ");
  const std::string_view content = trimmed(text);
  if (content.empty()) return {};
  // The indentation of a plain line is no part of its text, but a field is kept as it is.
  if (query.fields.empty() && content.size() < text.size()) return std::string(content);
  return text;
}

DocumentReader::DocumentReader(DocumentFiles files) : files_(std::move(files)) {
  for (const std::string& path : files_.paths) {
    if (path == "-") continue;
    require_readable(path);
    total_bytes_ += size_if_regular(path);
  }
}

std::optional<Record> DocumentReader::next_unparsed() {
  for (; file_ < files_.paths.size(); ++file_) {
    if (!records_) records_ = open_records(files_.paths[file_], files_.query_for(file_));
    if (std::optional<Record> record = records_->next_unparsed()) return record;
    finished_bytes_ += std::exchange(records_, nullptr)->input().bytes_read();
  }
  return std::nullopt;
}

std::int64_t DocumentReader::bytes_read() const {
  return finished_bytes_ + (records_ ? records_->input().bytes_read() : 0);
}

std::int64_t for_each_document(const DocumentFiles& files,
                               const std::function<void(const std::string&)>& visit) {
  std::vector<RecordQuery> queries;
  for (std::size_t file = 0; file < files.paths.size(); ++file)
    queries.push_back(files.query_for(file));
  std::int64_t skipped = 0;
  DocumentReader reader(files);
  while (std::optional<Record> record = reader.next_unparsed()) {
    const RecordQuery& query = queries[reader.file()];
    parse_json_line(*record, query);
    if (record->fault != Record::Fault::none) {
      if (!files.skip_bad)
        throw InputError("{}", record->describe_fault(files.paths[reader.file()]));
      ++skipped;
    }
    for (std::size_t field = 0; field < record->fields.size(); ++field)
      if (const std::string document = take_document(*record, field, query); !document.empty())
        visit(document);
  }
  return skipped;
}

}  // namespace proa::io
