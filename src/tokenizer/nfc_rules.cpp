#include "tokenizer/nfc_rules.hpp"

#include <fmt/format.h>
#include <unicode/caniter.h>
#include <unicode/normalizer2.h>
#include <unicode/uchar.h>

#include <array>
#include <map>

#include "base/errors.hpp"
#include "tokenizer/sentencepiece_proto.hpp"

namespace proa::tokenizer {
namespace {

std::string code_points_in_hex(const icu::UnicodeString& text) {
  std::string hex;
  for (std::int32_t at = 0; at < text.length(); at = text.moveIndex32(at, 1))
    hex += fmt::format("{}{:X}", at > 0 ? " " : "", text.char32At(at));
  return hex;
}

class RuleTable {
 public:
  RuleTable() : nfc_(icu::Normalizer2::getNFCInstance(status_)) { check(); }

  bool decomposes(UChar32 code_point) const {
    icu::UnicodeString parts;
    return nfc_->getDecomposition(code_point, parts) != 0;
  }

  /// Adds a rule from every other way to spell `text` to its normal form.
  void add_spellings_of(const icu::UnicodeString& text) {
    const icu::UnicodeString normal = nfc_->normalize(text, status_);
    icu::CanonicalIterator spellings(text, status_);
    check();
    for (icu::UnicodeString other; (other = spellings.next()).isBogus() == 0;)
      if (other != normal) rules_[other] = normal;
    if (text != normal) rules_[text] = normal;
  }

  std::string text() const {
    std::string table = "9\t20\nA\t20\nD\t20\n";
    for (const auto& [from, to] : rules_)
      table += code_points_in_hex(from) + '\t' + code_points_in_hex(to) + '\n';
    return table;
  }

 private:
  void check() const {
    if (U_FAILURE(status_)) throw Failure("ICU failed: {}", u_errorName(status_));
  }

  UErrorCode status_ = U_ZERO_ERROR;
  const icu::Normalizer2* nfc_;
  std::map<icu::UnicodeString, icu::UnicodeString> rules_;
};

}  // namespace

std::string nfc_rule_table() {
  // Yoruba, Vietnamese, Lithuanian and others put one of these under a letter that has an accent.
  constexpr std::array<UChar32, 5> lower_marks{0x031B, 0x0323, 0x0327, 0x0328, 0x0331};
  constexpr UChar32 end_of_accented_latin = 0x0250;
  RuleTable table;
  for (UChar32 letter = 1; letter <= UCHAR_MAX_VALUE; ++letter) {
    if (!table.decomposes(letter)) continue;
    table.add_spellings_of(icu::UnicodeString(letter));
    if (letter >= end_of_accented_latin) continue;
    for (const UChar32 mark : lower_marks)
      table.add_spellings_of(icu::UnicodeString(letter).append(mark));
  }

  // The scripts from Hebrew to Tibetan put two marks on one letter, such as a shadda and a vowel.
  constexpr UChar32 first_mark = 0x0590, end_of_marks = 0x1000;
  for (UChar32 one = first_mark; one < end_of_marks; ++one) {
    if (u_getCombiningClass(one) == 0) continue;
    for (UChar32 other = first_mark; other < one; ++other)
      if (u_getCombiningClass(other) != 0 && ublock_getCode(one) == ublock_getCode(other))
        table.add_spellings_of(icu::UnicodeString(one).append(other));
  }
  return table.text();
}

bool has_nfc_rules(std::string_view sentencepiece_model) {
  const Message rules(Message(sentencepiece_model).bytes(proto::normalizer));
  return rules.bytes(proto::rule_name) == nfc_rules_name;
}

}  // namespace proa::tokenizer
