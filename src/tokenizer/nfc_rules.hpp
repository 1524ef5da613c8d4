// SentencePiece's own normalisation rules are all NFKC, which loses characters. Ours apply NFC, and
// turn tabs and line breaks into spaces.
#pragma once

#include <string>
#include <string_view>

namespace proa::tokenizer {

/// The name under which a model records that it has these rules.
constexpr std::string_view nfc_rules_name = "proa_nfc";

/// The rules in the form of SentencePiece's `normalization_rule_tsv`. A finite table cannot sort
/// every pile of accents. It covers each composed character, and the pairs of marks that people
/// type in either order.
std::string nfc_rule_table();

bool has_nfc_rules(std::string_view sentencepiece_model);

}  // namespace proa::tokenizer
