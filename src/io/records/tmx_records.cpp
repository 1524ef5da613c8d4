// TMX, the XML format of translation memories. Each <tu> is a record. It has a <tuv> for each
// language, whose <seg> holds the text.
#include <expat.h>

#include <algorithm>
#include <deque>
#include <set>

#include "base/errors.hpp"
#include "base/words.hpp"
#include "io/records/formats.hpp"

namespace proa::io {
namespace {

std::string comparable_code(std::string_view language) {
  return replaced(lower_case(language), "_", "-");
}

class Tmx : public RecordReader {
 public:
  Tmx(std::unique_ptr<LineReader> input, RecordQuery wanted)
      : RecordReader(std::move(input), std::move(wanted)), was_found_(query().fields.size()) {
    XML_Parser parser = parser_.get();
    XML_SetUserData(parser, this);
    XML_SetElementHandler(
        parser,
        [](void* self, const char* name, const char** attributes) {
          static_cast<Tmx*>(self)->start_element(name, attributes);
        },
        [](void* self, const char* name) { static_cast<Tmx*>(self)->end_element(name); });
    XML_SetCharacterDataHandler(parser, [](void* self, const char* text, int length) {
      static_cast<Tmx*>(self)->add_text({text, static_cast<std::size_t>(length)});
    });
    // We read no DTD, so Expat would leave out the entities that one defines.
    XML_SetSkippedEntityHandler(parser, [](void* self, const char* name, int /*is_parameter*/) {
      static_cast<Tmx*>(self)->unit_.fail(Record::Fault::malformed,
                                          fmt::format("the entity &{}; is not defined", name));
    });
    XML_SetExternalEntityRefHandler(
        parser,
        [](XML_Parser /*parser*/, const char* /*context*/, const char* /*base*/,
           const char* /*system*/, const char* /*name*/) -> int { return XML_STATUS_ERROR; });
  }

  std::optional<Record> next_unparsed() override {
    while (ready_.empty() && !has_ended_) parse_block();
    if (ready_.empty()) return std::nullopt;
    Record record = std::move(ready_.front());
    ready_.pop_front();
    return record;
  }

 private:
  struct Variant {
    std::string language;
    std::string text;
  };

  std::int64_t line() const {
    return static_cast<std::int64_t>(XML_GetCurrentLineNumber(parser_.get()));
  }

  void parse_block() {
    const std::string_view block = lines().next_block();
    has_ended_ = block.empty();
    if (XML_Parse(parser_.get(), block.data(), static_cast<int>(block.size()),
                  has_ended_ ? 1 : 0) == XML_STATUS_ERROR)
      throw InputError("{}:{}: not valid XML in UTF-8 or UTF-16: {}", lines().name(), line(),
                       XML_ErrorString(XML_GetErrorCode(parser_.get())));
    if (!has_ended_) return;
    if (languages_.empty())
      throw InputError("{} has no <tu> with a <tuv>, so it is not a TMX file", lines().name());
    for (std::size_t field = 0; field < was_found_.size(); ++field)
      if (!was_found_[field] && !query().is_optional(field))
        throw InputError("{} has no text in the language {:?}; in {}, choose among {}",
                         lines().name(), query().fields[field], query().field_setting,
                         join_first({languages_.begin(), languages_.end()}, 40));
  }

  void start_element(std::string_view name, const char** attributes) {
    if (name == "tu") {
      unit_ = {.line = line()};
      variants_.clear();
    } else if (name == "tuv") {
      Variant& variant = variants_.emplace_back();
      for (; *attributes; attributes += 2)
        if (const std::string_view key = attributes[0]; key == "xml:lang" || key == "lang")
          variant.language = comparable_code(attributes[1]);
      languages_.insert(variant.language);
    } else if (name == "seg") {
      is_in_segment_ = !variants_.empty();
    } else if (is_formatting_code(name)) {
      ++open_codes_;
    }
  }

  void end_element(std::string_view name) {
    if (name == "seg") is_in_segment_ = false;
    if (is_formatting_code(name)) --open_codes_;
    if (name != "tu") return;
    for (std::size_t field = 0; field < query().fields.size(); ++field) add_field(field);
    if (unit_.fault != Record::Fault::none) unit_.fields.clear();
    ready_.push_back(std::exchange(unit_, {}));
  }

  /// These elements hold the markup of the document that was translated, and not its text.
  static bool is_formatting_code(std::string_view name) {
    return name == "bpt" || name == "ept" || name == "it" || name == "ph" || name == "ut";
  }

  void add_text(std::string_view text) {
    if (is_in_segment_ && open_codes_ == 0 && !variants_.empty()) variants_.back().text += text;
  }

  /// A code such as "en" also stands for "en-US", if the unit has no plain "en".
  void add_field(std::size_t field) {
    const std::string code = comparable_code(query().fields[field]);
    FieldValues exact, regional;
    for (const Variant& variant : variants_) {
      if (variant.language == code) exact.push_back(variant.text);
      if (variant.language.starts_with(code + '-')) regional.push_back(variant.text);
    }
    FieldValues& texts = exact.empty() ? regional : exact;
    if (!texts.empty()) was_found_[field] = true;
    if (texts.size() > 1)
      return unit_.fail(Record::Fault::malformed,
                        fmt::format("the unit has {} texts in {:?}; name a region too, as in en-GB",
                                    texts.size(), code));
    unit_.fields.push_back(std::move(texts));
  }

  /// The text has been converted to UTF-8 already, whatever its declaration says.
  std::unique_ptr<XML_ParserStruct, void (*)(XML_Parser)> parser_{XML_ParserCreate("UTF-8"),
                                                                  XML_ParserFree};
  std::deque<Record> ready_;
  bool has_ended_ = false;

  Record unit_;
  std::vector<Variant> variants_;
  bool is_in_segment_ = false;
  int open_codes_ = 0;

  std::set<std::string> languages_;
  /// Whether any unit so far has had each field's language.
  std::vector<bool> was_found_;
};

}  // namespace

std::unique_ptr<RecordReader> open_tmx(std::unique_ptr<LineReader> lines, RecordQuery query) {
  return std::make_unique<Tmx>(std::move(lines), std::move(query));
}

}  // namespace proa::io
