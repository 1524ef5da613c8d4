#include <algorithm>
#include <istream>
#include <nlohmann/json.hpp>

#include "base/errors.hpp"
#include "base/words.hpp"
#include "io/records/formats.hpp"

namespace proa::io {
namespace {

using Json = nlohmann::json;

constexpr int deepest_nesting = 1000;

/// Strips the code and the position with which nlohmann's messages start, and the text that they
/// quote, which may be long or not UTF-8.
std::string reason_of(const Json::exception& error) {
  std::string_view message = error.what();
  message = message.substr(0, message.find("; last read"));
  const std::size_t dash = message.find(" - ");
  return std::string(
      message.substr(dash == std::string_view::npos ? message.find(' ') + 1 : dash + 3, 100));
}

Json parse_line(const std::string& line, const RecordQuery& query) {
  // Checking the depth slows the parser, so we do it only for lines that could exceed the limit.
  const auto watch = [](int depth, Json::parse_event_t /*event*/, Json& /*value*/) {
    if (depth > deepest_nesting)
      throw InputError("the JSON is nested deeper than the limit of {}", deepest_nesting);
    return true;
  };
  const bool many = std::ranges::count(line, '[') + std::ranges::count(line, '{') > deepest_nesting;
  // The parser treats a NUL as the end of its input, and would silently drop what follows.
  std::string reason = "it holds a NUL";
  try {
    if (line.find('\0') == std::string::npos)
      return Json::parse(line, many ? Json::parser_callback_t(watch) : nullptr);
  } catch (const Json::exception& error) {
    reason = reason_of(error);
  }
  throw InputError("not a JSON object ({}). JSON Lines has one whole object on each line{}", reason,
                   query.section.empty() ? "; for plain text pass --format text" : "");
}

/// Follows a dotted path, in which a number picks an item of a list. A key may itself hold dots.
/// Returns null if there is no such value.
const Json* follow(const Json& value, std::string_view path) {
  for (std::size_t end = path.size(); end != std::string_view::npos && end > 0;
       end = path.rfind('.', end - 1)) {
    const std::string key(path.substr(0, end));
    const Json* child = nullptr;
    if (value.is_object() && value.contains(key)) child = &value[key];
    if (value.is_array() && is_number(key) && std::stoul(key) < value.size())
      child = &value[std::stoul(key)];
    if (child && end < path.size()) child = follow(*child, path.substr(end + 1));
    if (child) return child;
  }
  return nullptr;
}

/// Lists the paths in an object, for the message that one is missing.
void list_paths(const Json& object, const std::string& prefix, int levels,
                std::vector<std::string>& paths) {
  for (const auto& [key, value] : object.items()) {
    if (value.is_object() && levels > 1)
      list_paths(value, prefix + key + ".", levels - 1, paths);
    else
      paths.push_back(prefix + key);
  }
}

std::string describe_paths(const Json& object, const std::string& prefix) {
  std::vector<std::string> paths;
  list_paths(object, prefix, 3, paths);
  return "{" + join_first(paths, 20) + "}";
}

std::string text_of(const Json& value, const std::string& path, const RecordQuery& query) {
  if (value.is_string()) return value;
  if (query.accepts_numbers && (value.is_number() || value.is_boolean())) return value.dump();
  throw InputError("\"{}\" is {}, not text{}", path, value.type_name(),
                   value.is_object() ? "; choose among " + describe_paths(value, path + ".") : "");
}

FieldValues field_of(const Json& object, std::size_t field, const RecordQuery& query) {
  const std::string& path = query.fields[field];
  const Json* value = follow(object, path);
  if (query.is_optional(field) && (!value || value->is_null())) return {};
  if (!value && !object.is_object())
    throw InputError("not a JSON object, but {}", object.type_name());
  if (!value)
    throw InputError("no key \"{}\" among {}; choose one with {}", path, describe_paths(object, ""),
                     query.field_setting);
  FieldValues texts;
  if (!value->is_array()) texts.push_back(text_of(*value, path, query));
  for (std::size_t i = 0; value->is_array() && i < value->size(); ++i)
    texts.push_back(text_of((*value)[i], fmt::format("{}.{}", path, i), query));
  if (texts.empty()) texts.emplace_back();
  return texts;
}

void read_fields(const Json& object, const RecordQuery& query, Record& record) {
  for (std::size_t field = 0; field < query.fields.size(); ++field)
    record.fields.push_back(field_of(object, field, query));
}

class JsonLines : public RecordReader {
 public:
  using RecordReader::RecordReader;

  std::optional<Record> next_unparsed() override {
    std::string line;
    if (!lines().next(line)) return std::nullopt;
    Record record{.line = lines().line_number(), .is_padding = trimmed(line).empty()};
    if (!record.is_padding) record.unparsed_json = std::move(line);
    return record;
  }
};

/// Lets the JSON parser read a file as a stream, and knows which line it has reached.
class BlockBuffer : public std::streambuf {
 public:
  explicit BlockBuffer(LineReader& input) : input_(input) {}

  std::int64_t line() {
    line_ += std::count(counted_, gptr(), '\n');
    counted_ = gptr();
    return line_;
  }

  /// Skips white space, and returns the character after it without consuming that.
  int_type next_mark() {
    int_type letter = sgetc();
    while (letter == ' ' || letter == '\t' || letter == '\r' || letter == '\n') letter = snextc();
    return letter;
  }

 protected:
  int_type underflow() override {
    line();
    block_ = input_.next_block();
    counted_ = block_.data();
    setg(counted_, counted_, counted_ + block_.size());
    return block_.empty() ? traits_type::eof() : traits_type::to_int_type(block_.front());
  }

 private:
  LineReader& input_;
  std::string block_;
  char* counted_ = nullptr;
  std::int64_t line_ = 1;
};

/// Parses one item at a time, so that the array need not fit in memory.
class JsonArray : public RecordReader {
 public:
  using RecordReader::RecordReader;

  std::optional<Record> next_unparsed() override {
    if (has_ended_ || !find_next_item()) return std::nullopt;
    Record record{.line = buffer_.line()};
    Json item;
    try {
      stream_ >> item;
    } catch (const Json::exception& error) {
      refuse(reason_of(error));
    }
    try {
      read_fields(item, query(), record);
    } catch (const InputError& error) {
      record.fail(Record::Fault::malformed, fmt::format("item {}: {}", items_, error.what()));
    }
    return record;
  }

 private:
  [[noreturn]] void refuse(const std::string& reason) {
    throw InputError("{}:{}: the JSON array is broken at item {}: {}", lines().name(),
                     buffer_.line(), items_, reason);
  }

  /// Passes the opening bracket or a comma. Returns false at the closing bracket.
  bool find_next_item() {
    const bool is_first = items_++ == 0;
    const auto mark = buffer_.next_mark();
    if (is_first || mark == ',') buffer_.sbumpc();
    if (!is_first && mark != ',' && mark != ']') refuse("a comma or ] is missing");
    if (buffer_.next_mark() != ']') return true;
    buffer_.sbumpc();
    if (buffer_.next_mark() != std::char_traits<char>::eof()) refuse("more text follows its end");
    has_ended_ = true;
    return false;
  }

  BlockBuffer buffer_{lines()};
  std::istream stream_{&buffer_};
  std::int64_t items_ = 0;
  bool has_ended_ = false;
};

}  // namespace

bool starts_json_array(std::string_view text) {
  text = trimmed(text);
  if (!text.starts_with('[')) return false;
  text = trimmed(text.substr(1));
  return text.empty() || text.front() == '{' || text.front() == '[' || text.front() == ']';
}

void parse_json_line(Record& record, const RecordQuery& query) {
  if (record.unparsed_json.empty()) return;
  std::string line = std::exchange(record.unparsed_json, {});
  if (!record.check_encoding(line)) return;
  try {
    const Json object = parse_line(line, query);
    std::string().swap(line);
    read_fields(object, query, record);
  } catch (const InputError& error) {
    record.fail(Record::Fault::malformed, error.what());
  }
}

std::unique_ptr<RecordReader> open_json(std::unique_ptr<LineReader> lines, RecordQuery query) {
  if (starts_json_array(lines->peek()))
    return std::make_unique<JsonArray>(std::move(lines), std::move(query));
  return std::make_unique<JsonLines>(std::move(lines), std::move(query));
}

}  // namespace proa::io
