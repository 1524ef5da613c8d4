#pragma once

#include <memory>
#include <string>
#include <vector>

#include "text/line_reader.hpp"

namespace proa {

enum class DocumentFormat { by_name, text, json_lines };

/// Files with a document on each line: the line itself, or one field of its JSON object.
struct DocumentFiles {
  std::vector<std::string> paths;
  /// `by_name` takes .jsonl, .json and .ndjson for JSON Lines, before any .gz.
  DocumentFormat format = DocumentFormat::by_name;
  std::string json_key = "text";
};

class DocumentReader {
 public:
  /// Checks at once that every file can be read.
  explicit DocumentReader(DocumentFiles files);

  /// Gives the next document that is not blank. False after the last.
  bool next(std::string& document);

 private:
  std::string field_of(const std::string& line) const;

  DocumentFiles files_;
  std::size_t opened_ = 0;
  std::unique_ptr<LineReader> lines_;
  bool json_ = false;
};

}  // namespace proa
