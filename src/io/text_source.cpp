#include "io/text_source.hpp"

#include <unicode/ucnv.h>

#include <array>
#include <utility>

#include "base/errors.hpp"

namespace proa::io {
namespace {

/// Names the files that people mistake for text. Some of them are valid UTF-8, and so would
/// otherwise be read as text without an error.
void refuse_other_formats(const std::string& name, std::string_view start) {
  if (start.starts_with("PK\x03\x04") || start.starts_with("\xD0\xCF\x11\xE0"))
    throw InputError("{} is a zip archive or a workbook; unpack it, or save it as UTF-8 text",
                     name);
  if (start.starts_with("PAR1\x15") || start.starts_with(std::string_view("ARROW1\0", 7)) ||
      name.ends_with(".parquet"))
    throw InputError(
        "{} is a Parquet or Arrow file, which proa does not read; convert it to JSON Lines, as "
        "with pandas' to_json(PATH, orient='records', lines=True)",
        name);
  if (start.starts_with("\x89HDF")) throw InputError("{} is an HDF5 file, not text", name);
  if (start.size() > 512 && start.substr(257, 5) == "ustar" && start[99] == 0)
    throw InputError("{} is a tar archive; unpack it, and name the files in it", name);
  if (start.size() >= 4 && start[0] != 0 && start[1] == 0 && start[2] != 0 && start[3] == 0)
    throw InputError("{} looks like UTF-16 with no byte-order mark; save it as UTF-8", name);
}

}  // namespace

/// Converts a stream to UTF-8. ICU keeps the start of a character that spans two blocks.
class TextSource::Converter {
 public:
  explicit Converter(const char* encoding) : encoding_(encoding) {
    UErrorCode status = U_ZERO_ERROR;
    from_.adoptInstead(ucnv_open(encoding, &status));
    to_.adoptInstead(ucnv_open("UTF-8", &status));
    ucnv_setToUCallBack(from_.getAlias(), UCNV_TO_U_CALLBACK_STOP, nullptr, nullptr, nullptr,
                        &status);
    if (U_FAILURE(status)) throw Failure("ICU cannot read {}: {}", encoding, u_errorName(status));
  }

  /// `is_last` says that no block follows. `name` is the file's name in errors.
  void append(std::string_view block, bool is_last, const std::string& name, std::string& text) {
    // Two bytes of UTF-16 make at most three of UTF-8, and a few may remain from the last block.
    const std::size_t old_size = text.size();
    text.resize(old_size + 2 * block.size() + 8);
    char* output = &text[old_size];
    const char* input = block.empty() ? "" : block.data();  // ICU refuses a null pointer
    UErrorCode status = U_ZERO_ERROR;
    ucnv_convertEx(to_.getAlias(), from_.getAlias(), &output, text.data() + text.size(), &input,
                   input + block.size(), pivot_.data(), &pivot_read_, &pivot_written_,
                   pivot_.data() + pivot_.size(), 0, static_cast<UBool>(is_last), &status);
    if (status == U_TRUNCATED_CHAR_FOUND)
      throw InputError("{} ends in the middle of a {} character", name, encoding_);
    if (U_FAILURE(status))
      throw InputError("{} is not valid {}: it holds half a surrogate pair, or no character", name,
                       encoding_);
    text.resize(output - text.data());
  }

 private:
  const char* encoding_;
  icu::LocalUConverterPointer from_, to_;
  /// ICU converts through UTF-16, in this buffer.
  std::array<UChar, 4096> pivot_{};
  UChar* pivot_read_ = pivot_.data();
  UChar* pivot_written_ = pivot_.data();
};

TextSource::TextSource(const std::string& path, const std::string& name)
    : file_(path, name), bytes_(open_decompressor(file_)) {}

TextSource::~TextSource() = default;

bool TextSource::append_to(std::string& text) {
  std::string_view block = bytes_->next_block();
  const bool ended = block.empty();
  if (!ended && !std::exchange(started_, true)) read_byte_order_mark(block);
  if (converter_)
    converter_->append(block, ended, file_.name(), text);
  else
    text += block;
  return !ended;
}

void TextSource::read_byte_order_mark(std::string_view& block) {
  refuse_other_formats(file_.name(), block);
  UErrorCode status = U_ZERO_ERROR;
  std::int32_t length = 0;
  const char* encoding = ucnv_detectUnicodeSignature(
      block.data(), static_cast<std::int32_t>(block.size()), &length, &status);
  // ICU also knows obsolete encodings, such as UTF-7, whose marks are ordinary text in UTF-8.
  const std::string_view name = encoding ? encoding : "";
  if (name.starts_with("UTF-16") || name.starts_with("UTF-32"))
    converter_ = std::make_unique<Converter>(encoding);
  else if (name != "UTF-8")
    return;
  block.remove_prefix(length);
}

}  // namespace proa::io
