#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "io/records/record_reader.hpp"

namespace proa::io {

/// Files of documents. Each line of plain text is one, and so is each chosen field of a record.
struct DocumentFiles {
  std::vector<std::string> paths;
  RecordQuery query;
  /// If true, a record that is malformed or not UTF-8 is counted and skipped.
  bool skip_bad = false;

  /// The query for one of the files. Where no field is named, that of a JSON file is "text".
  RecordQuery query_for(std::size_t file) const;
};

/// The text of one field of a good record. A list is joined with spaces, and a blank gives "".
std::string take_document(Record& record, std::size_t field, const RecordQuery& query);

/// Reads the records of several files in turn.
class DocumentReader {
 public:
  /// Checks at once that every file can be read.
  explicit DocumentReader(DocumentFiles files);

  /// The record comes from `RecordReader::next_unparsed`.
  std::optional<Record> next_unparsed();
  /// The index of the file that the last record came from.
  std::size_t file() const { return file_; }

  /// These count bytes before decompression, for reporting progress.
  std::int64_t bytes_read() const;
  std::int64_t total_bytes() const { return total_bytes_; }

 private:
  DocumentFiles files_;
  std::size_t file_ = 0;
  std::unique_ptr<RecordReader> records_;
  std::int64_t finished_bytes_ = 0, total_bytes_ = 0;
};

/// Visits each document that is not blank. Returns the number of bad records that were skipped.
std::int64_t for_each_document(const DocumentFiles& files,
                               const std::function<void(const std::string&)>& visit);

}  // namespace proa::io
