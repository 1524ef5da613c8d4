// The options of the commands that read text from records.
#pragma once

#include <vector>

#include "cli/command.hpp"
#include "io/records/documents.hpp"

namespace proa::cli {

/// Adds --format, --quotes and --header.
std::vector<Option> with_dialect_options(std::vector<Option> options);
/// Adds those, --input and --skip-bad.
std::vector<Option> with_document_options(std::vector<Option> options);

/// Throws if an option describes a format, but none of `key_options` names a field in it.
void require_key_for_dialect(const Arguments& arguments,
                             std::initializer_list<const char*> key_options);

/// The query for the fields that `key_option` names. Without that option it reads plain text.
io::RecordQuery record_query(const Arguments& arguments, const std::string& key_option);
/// Like `record_query`, for one field of the file at `path`. It warns if that seems to be misread.
io::RecordQuery single_field_query(const Arguments& arguments, const std::string& key_option,
                                   const std::string& path);
/// Warns of the files that seem to be misread.
io::DocumentFiles document_files(const Arguments& arguments);

}  // namespace proa::cli
