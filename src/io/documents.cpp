#include "io/documents.hpp"

#include <algorithm>
#include <array>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "base/errors.hpp"
#include "base/files.hpp"
#include "base/words.hpp"

namespace proa::io {
namespace {

using Json = nlohmann::json;

bool named_as_json(const std::string& path) {
  std::string name = lower_case(path);
  constexpr std::array compressed{".gz", ".zst", ".zstd", ".xz", ".bz2"};
  if (std::ranges::any_of(compressed, [&](const char* suffix) { return name.ends_with(suffix); }))
    name.resize(name.rfind('.'));
  return name.ends_with(".jsonl") || name.ends_with(".json") || name.ends_with(".ndjson");
}

Json parse_record(std::string_view line) {
  static constexpr int limit = DocumentFiles::deepest_nesting;
  // Checking the depth slows the parser, so we do it only for lines that could exceed the limit.
  const auto watch = [](int depth, Json::parse_event_t /*event*/, Json& /*value*/) {
    if (depth > limit) throw InputError("the JSON is nested deeper than the limit of {}", limit);
    return true;
  };
  const bool many = std::ranges::count(line, '[') + std::ranges::count(line, '{') > limit;
  return Json::parse(line, many ? Json::parser_callback_t(watch) : nullptr, false);
}

std::string field_of(std::string_view line, const std::string& key) {
  Json record = parse_record(line);
  // The parser treats a NUL as the end of its input, and would silently drop what follows.
  if (!record.is_object() || line.find('\0') != std::string_view::npos)
    throw InputError(
        "not a JSON object. JSON Lines has one whole object on each line; for plain "
        "text pass --format text");
  if (!record.contains(key)) {
    std::vector<std::string> keys;
    for (const auto& item : record.items()) keys.push_back(item.key());
    throw InputError("no key \"{}\" among {{{}}}; choose one with --json-key", key, join(keys));
  }
  if (!record[key].is_string())
    throw InputError("\"{}\" is {}, not text", key, record[key].type_name());
  return std::move(record[key].get_ref<std::string&>());
}

}  // namespace

std::string DocumentFiles::document_in(std::string_view line, std::size_t file,
                                       std::int64_t number) const {
  require_utf8(line, paths[file], number);
  const bool json = format == DocumentFormat::json_lines ||
                    (format == DocumentFormat::by_name && named_as_json(paths[file]));
  if (!json || trimmed(line).empty()) return std::string(trimmed(line));
  try {
    std::string document = field_of(line, json_key);
    return trimmed(document).empty() ? "" : std::move(document);
  } catch (const InputError& error) {
    throw InputError("{}:{}: {}", paths[file], number, error.what());
  }
}

BlockReader::BlockReader(std::vector<std::string> paths) : paths_(std::move(paths)) {
  for (const std::string& path : paths_) {
    if (path == "-") continue;
    require_readable(path);
    if (std::filesystem::is_regular_file(path)) total_bytes_ += std::filesystem::file_size(path);
  }
}

std::optional<LineBlock> BlockReader::next(std::size_t bytes) {
  for (std::string line; file_ < paths_.size(); ++file_) {
    if (!lines_) lines_ = std::make_unique<LineReader>(paths_[file_]);
    LineBlock block{file_, lines_->line_number() + 1};
    while (block.lines.size() < bytes && lines_->next(line)) block.lines.append(line) += '\n';
    if (!block.lines.empty()) return block;
    finished_bytes_ += std::exchange(lines_, nullptr)->bytes_read();
  }
  return std::nullopt;
}

std::int64_t for_each_document(const DocumentFiles& files,
                               const std::function<void(const std::string&)>& visit) {
  std::int64_t skipped = 0;
  BlockReader reader(files.paths);
  while (auto block = reader.next(std::size_t{1} << 16U)) {
    for (const std::string& line : split(block->lines, '\n')) {
      std::string document;
      try {
        document = files.document_in(line, block->file, block->first_number++);
      } catch (const InputError&) {
        if (!files.skip_bad) throw;
        ++skipped;
      }
      if (!document.empty()) visit(document);
    }
  }
  return skipped;
}

}  // namespace proa::io
