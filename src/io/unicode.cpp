#include "io/unicode.hpp"

#include <unicode/brkiter.h>
#include <unicode/bytestream.h>
#include <unicode/normalizer2.h>
#include <unicode/regex.h>
#include <unicode/uchar.h>
#include <unicode/utext.h>

#include <memory>

#include "base/errors.hpp"
#include "io/characters.hpp"

namespace proa::io {
namespace {

using Breaks = std::unique_ptr<icu::BreakIterator>;

void check(UErrorCode status) {
  if (U_FAILURE(status)) throw Failure("ICU failed: {}", u_errorName(status));
}

/// Lets ICU read the bytes in place and report positions as byte offsets.
icu::LocalUTextPointer view_of(std::string_view text) {
  UErrorCode status = U_ZERO_ERROR;
  icu::LocalUTextPointer view(utext_openUTF8(nullptr, text.data(), std::ssize(text), &status));
  check(status);
  return view;
}

Substrings cut_at(icu::BreakIterator& breaks, std::string_view text) {
  UErrorCode status = U_ZERO_ERROR;
  breaks.setText(view_of(text).getAlias(), status);
  check(status);
  Substrings found;
  for (int first = breaks.first(), end = 0; (end = breaks.next()) != icu::BreakIterator::DONE;
       first = end)
    found.push_back(text.substr(first, end - first));
  return found;
}

}  // namespace

Finder match_finder(const std::string& pattern) {
  UErrorCode status = U_ZERO_ERROR;
  const std::shared_ptr<icu::RegexPattern> compiled(
      icu::RegexPattern::compile(icu::UnicodeString::fromUTF8(pattern), 0, status));
  if (U_FAILURE(status)) throw InputError("cannot use the regular expression {}", pattern);
  return [compiled](std::string_view text) {
    UErrorCode error = U_ZERO_ERROR;
    const std::unique_ptr<icu::RegexMatcher> matcher(compiled->matcher(error));
    check(error);
    matcher->setStackLimit(0, error);
    matcher->reset(view_of(text).getAlias());
    Substrings found;
    while (matcher->find(error) != 0) {
      const auto first = matcher->start64(error), end = matcher->end64(error);
      if (end > first) found.push_back(text.substr(first, end - first));
    }
    check(error);
    return found;
  };
}

Finder sentence_finder(const std::string& language) {
  const icu::Locale locale((language + "@ss=standard").c_str());
  if (locale.isBogus() != 0 || *locale.getISO3Language() == '\0')
    throw InputError("{} is not a language code, such as en or de", language);
  UErrorCode status = U_ZERO_ERROR;
  const std::shared_ptr<icu::BreakIterator> prototype(
      icu::BreakIterator::createSentenceInstance(locale, status));
  check(status);
  return [prototype](std::string_view text) { return cut_at(*Breaks(prototype->clone()), text); };
}

Substrings graphemes_of(std::string_view text) {
  UErrorCode status = U_ZERO_ERROR;
  thread_local const Breaks breaks(
      icu::BreakIterator::createCharacterInstance(icu::Locale::getRoot(), status));
  check(status);
  return cut_at(*breaks, text);
}

std::string in_normal_form(std::string_view form, std::string_view text) {
  UErrorCode status = U_ZERO_ERROR;
  const icu::Normalizer2* normalizer = icu::Normalizer2::getInstance(
      nullptr, form.starts_with("NFK") ? "nfkc" : "nfc",
      form.ends_with('C') ? UNORM2_COMPOSE : UNORM2_DECOMPOSE, status);
  check(status);
  std::string result;
  const auto length = static_cast<std::int32_t>(text.size());
  icu::StringByteSink<std::string> sink(&result, length);
  normalizer->normalizeUTF8(0, {text.data(), length}, sink, nullptr, status);
  check(status);
  return result;
}

std::string without_marks(std::string_view text) {
  std::string letters;
  for_each_character(in_normal_form("NFD", text), [&](std::string_view bytes, UChar32 code_point) {
    if ((U_GET_GC_MASK(code_point) & U_GC_M_MASK) == 0) letters += bytes;
  });
  return letters;
}

std::string in_upper_case(std::string_view text, const std::string& language) {
  std::string result;
  return icu::UnicodeString::fromUTF8(text).toUpper(language.c_str()).toUTF8String(result);
}

std::string in_title_case(std::string_view text, const std::string& language) {
  std::string result;
  return icu::UnicodeString::fromUTF8(text).toTitle(nullptr, language.c_str()).toUTF8String(result);
}

void append_character(int code_point, std::string& text) {
  if (code_point < 0x80)
    text += static_cast<char>(code_point);
  else
    icu::UnicodeString(code_point).toUTF8String(text);
}

std::string without_invalid_utf8(std::string_view bytes) {
  std::string text;
  for_each_character(bytes, [&](std::string_view character, UChar32 code_point) {
    if (code_point >= 0) text += character;
  });
  return text;
}

std::string as_valid_utf8(const std::string& bytes) {
  std::string text;
  return icu::UnicodeString::fromUTF8(bytes).toUTF8String(text);
}

}  // namespace proa::io
