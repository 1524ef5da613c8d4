#include "text/documents.hpp"

#include <nlohmann/json.hpp>

#include "base/errors.hpp"
#include "base/files.hpp"
#include "base/words.hpp"

namespace proa {
namespace {

bool named_as_json(const std::string& path) {
  std::string name = lower_case(path);
  if (name.ends_with(".gz")) name.resize(name.size() - 3);
  return name.ends_with(".jsonl") || name.ends_with(".json") || name.ends_with(".ndjson");
}

}  // namespace

DocumentReader::DocumentReader(DocumentFiles files) : files_(std::move(files)) {
  for (const std::string& path : files_.paths)
    if (path != "-") require_readable(path);
}

bool DocumentReader::next(std::string& document) {
  while (true) {
    while (lines_ && lines_->next(document)) {
      if (json_ && !trimmed(document).empty()) document = field_of(document);
      if (!trimmed(document).empty()) return true;
    }
    if (opened_ == files_.paths.size()) return false;
    const std::string& path = files_.paths[opened_++];
    lines_ = std::make_unique<LineReader>(path);
    json_ = files_.format == DocumentFormat::json_lines ||
            (files_.format == DocumentFormat::by_name && named_as_json(path));
  }
}

std::string DocumentReader::field_of(const std::string& line) const {
  const auto record = nlohmann::json::parse(line, nullptr, false);
  if (!record.is_object())
    throw InputError(
        "{}: not a JSON object. JSON Lines has one whole object on each line; for "
        "plain text pass --format text",
        lines_->place());
  const auto field = record.find(files_.json_key);
  if (field == record.end() || !field->is_string()) {
    std::vector<std::string> keys;
    for (const auto& item : record.items())
      if (item.value().is_string()) keys.push_back(item.key());
    throw InputError("{}: no text under the key \"{}\"; choose with --json-key among: {}",
                     lines_->place(), files_.json_key, join(keys));
  }
  return field->get<std::string>();
}

}  // namespace proa
