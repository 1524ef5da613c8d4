#include "cli/record_arguments.hpp"

#include <algorithm>

#include "base/errors.hpp"
#include "base/words.hpp"
#include "io/records/misreadings.hpp"

namespace proa::cli {
namespace {

template <class Value>
Value choice(const Arguments& arguments, const std::string& option,
             const std::vector<std::pair<const char*, Value>>& choices) {
  const std::string given = arguments.text(option, choices.front().first);
  std::vector<std::string> names;
  for (const auto& [name, value] : choices) {
    if (given == name) return value;
    names.emplace_back(name);
  }
  throw InputError("--{} {} must be one of {}", option, given, join(names));
}

void warn_of_misreading(const std::string& path, const io::RecordQuery& query) {
  io::warn_of_misreading(path, query, "Name its field or column with " + query.field_setting);
}

}  // namespace

std::vector<Option> with_dialect_options(std::vector<Option> options) {
  options.insert(
      options.end(),
      {{"format", "KIND", "text, jsonl, json, tsv, csv or tmx; by default the file tells"},
       {"quotes", "KIND",
        "text or spreadsheet: what a table's quotes are; by default the file tells"},
       {"header", "BOOL",
        "whether a table has one; by default it does, unless columns go by number"}});
  return options;
}

std::vector<Option> with_document_options(std::vector<Option> options) {
  options.insert(
      options.begin(),
      {{"input,i", "FILE...",
        "text, JSON, TSV, CSV or TMX, plain or compressed; a document in each line or record"},
       {"skip-bad", "", "count and leave out lines that are not UTF-8 or not a record"}});
  return with_dialect_options(std::move(options));
}

void require_key_for_dialect(const Arguments& arguments,
                             std::initializer_list<const char*> key_options) {
  if (std::ranges::any_of(key_options, [&](const char* key) { return arguments.has(key); })) return;
  for (const char* option : {"format", "quotes", "header"})
    if (arguments.has(option) && arguments.text(option) != "text")
      throw InputError("--{} has no effect without --json-key", option);
}

io::RecordQuery record_query(const Arguments& arguments, const std::string& key_option) {
  io::RecordQuery query{.field_setting = "--" + key_option};
  if (arguments.has(key_option)) query.fields = arguments.list(key_option);
  query.dialect = {
      .format = choice(arguments, "format", io::record_format_names()),
      .quotes = choice(arguments, "quotes", io::quotes_names()),
      .has_header = choice<std::optional<bool>>(
          arguments, "header", {{"auto", std::nullopt}, {"true", true}, {"false", false}})};
  return query;
}

io::RecordQuery single_field_query(const Arguments& arguments, const std::string& key_option,
                                   const std::string& path) {
  io::RecordQuery query = record_query(arguments, key_option);
  if (arguments.has(key_option)) query.fields = {arguments.text(key_option)};
  warn_of_misreading(path, query);
  return query;
}

io::DocumentFiles document_files(const Arguments& arguments) {
  io::DocumentFiles files{.paths = arguments.list("input"),
                          .query = record_query(arguments, "json-key"),
                          .skip_bad = arguments.has("skip-bad")};
  for (std::size_t file = 0; file < files.paths.size(); ++file)
    warn_of_misreading(files.paths[file], files.query_for(file));
  return files;
}

}  // namespace proa::cli
