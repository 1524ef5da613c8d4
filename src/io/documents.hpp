#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "io/line_reader.hpp"

namespace proa::io {

enum class DocumentFormat { by_name, text, json_lines };

/// Files with a document on each line: the line itself, or one field of its JSON object.
struct DocumentFiles {
  static constexpr int deepest_nesting = 1000;

  std::vector<std::string> paths;
  /// `by_name` treats .jsonl, .json and .ndjson files as JSON Lines, compressed or not.
  DocumentFormat format = DocumentFormat::by_name;
  std::string json_key = "text";
  /// If true, a line that is not UTF-8 or not a valid record is counted and skipped.
  bool skip_bad = false;

  /// Extracts the document from line `number` of `paths[file]`. A blank document comes back empty,
  /// and a bad line throws.
  std::string document_in(std::string_view line, std::size_t file, std::int64_t number) const;
};

/// Consecutive lines of one file, not yet validated. Each ends in LF.
struct LineBlock {
  std::size_t file = 0;
  std::int64_t first_number = 1;
  std::string lines;
};

/// Reads several files in turn, in blocks of whole lines.
class BlockReader {
 public:
  /// Checks at once that every file can be read.
  explicit BlockReader(std::vector<std::string> paths);

  /// Returns about `bytes` of text, or nothing once the last file has ended.
  std::optional<LineBlock> next(std::size_t bytes);
  /// Counts bytes before decompression, for reporting progress.
  std::int64_t bytes_read() const { return finished_bytes_ + (lines_ ? lines_->bytes_read() : 0); }
  std::int64_t total_bytes() const { return total_bytes_; }

 private:
  std::vector<std::string> paths_;
  std::size_t file_ = 0;
  std::unique_ptr<LineReader> lines_;
  std::int64_t finished_bytes_ = 0, total_bytes_ = 0;
};

/// Visits each document that is not blank. Returns the number of bad lines that were skipped.
std::int64_t for_each_document(const DocumentFiles& files,
                               const std::function<void(const std::string&)>& visit);

}  // namespace proa::io
