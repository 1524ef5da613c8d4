// For the commands that read documents.
#pragma once

#include <vector>

#include "base/errors.hpp"
#include "cli/command.hpp"
#include "io/documents.hpp"

namespace proa::cli {

inline std::vector<Option> with_document_options(std::vector<Option> options) {
  options.insert(
      options.begin(),
      {{"input,i", "FILE...", "text or JSON Lines, plain or compressed; a document on each line"},
       {"format", "KIND", "text or jsonl; by default .jsonl, .json and .ndjson are jsonl"},
       {"json-key", "KEY", "the field that holds the text (default text)"},
       {"skip-bad", "", "count and leave out lines that are not UTF-8 or not a record"}});
  return options;
}

inline io::DocumentFiles document_files(const Arguments& arguments) {
  io::DocumentFiles files{.paths = arguments.list("input"),
                          .json_key = arguments.text("json-key", "text"),
                          .skip_bad = arguments.has("skip-bad")};
  if (arguments.has("json-key")) files.format = io::DocumentFormat::json_lines;
  if (!arguments.has("format")) return files;
  const std::string format = arguments.text("format");
  if (format != "text" && format != "jsonl")
    throw InputError("--format {} must be text or jsonl", format);
  files.format = format == "text" ? io::DocumentFormat::text : io::DocumentFormat::json_lines;
  return files;
}

}  // namespace proa::cli
