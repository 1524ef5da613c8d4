#include "tokenizer/tokenizer_training.hpp"

#include <sentencepiece_trainer.h>

#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "base/console.hpp"
#include "base/errors.hpp"
#include "base/files.hpp"
#include "base/words.hpp"
#include "io/characters.hpp"
#include "io/unicode.hpp"
#include "kernels/runtime/hash.hpp"
#include "tokenizer/nfc_rules.hpp"
#include "tokenizer/sentencepiece_proto.hpp"

namespace proa::tokenizer {
namespace {

// SentencePiece skips any sentence over 4,192 bytes, so we split long documents.
constexpr std::size_t longest_sentence = 4000;

std::size_t first_sentence_length(std::string_view text) {
  if (text.size() <= longest_sentence) return text.size();
  const std::size_t space = text.find_last_of(" \t\r\n", longest_sentence);
  if (space != std::string_view::npos && space > 0) return space;
  std::size_t cut = longest_sentence;
  while ((static_cast<unsigned char>(text[cut]) & 0xC0U) == 0x80U) --cut;
  return cut;
}

/// The trainer cuts the names of special tokens out of its text, so their characters might get no
/// pieces. A space hides them from it.
std::string with_special_names_broken(std::string sentence) {
  for (const std::string name : {"<unk>", "<s>", "</s>", "<pad>", "<0x"})
    sentence = replaced(std::move(sentence), name, "< " + name.substr(1));
  return sentence;
}

/// SentencePiece 0.2.2 replaced its own type with Abseil's.
using Status = decltype(std::declval<sentencepiece::SentenceIterator>().status());

class Sentences : public sentencepiece::SentenceIterator {
 public:
  explicit Sentences(std::vector<std::string> sentences) : sentences_(std::move(sentences)) {}

  bool done() const override { return next_ == sentences_.size(); }
  void Next() override { std::string().swap(sentences_[next_++]); }
  const std::string& value() const override { return sentences_[next_]; }
  Status status() const override { return {}; }

 private:
  std::vector<std::string> sentences_;
  std::size_t next_ = 0;
};

/// Strips the source line and the failed condition with which SentencePiece's errors start.
std::string_view plain_reason(std::string_view message) {
  const std::size_t condition_end = message.rfind("] ");
  if (condition_end != std::string_view::npos) message.remove_prefix(condition_end + 2);
  return message;
}

using TrainerSettings = std::unordered_map<std::string, std::string>;

std::string run_trainer(TrainerSettings settings, std::vector<std::string> text) {
  settings["minloglevel"] = "2";
  Sentences sentences(std::move(text));
  std::string model;
  const auto status = sentencepiece::SentencePieceTrainer::Train(settings, &sentences, &model);
  if (!status.ok()) throw InputError("{}", plain_reason(status.message()));
  return model;
}

/// The library compiles rules only while it trains, and it records the path of their file in the
/// model. So we train a throwaway model to get them, and the real one stays reproducible.
std::string compiled_nfc_rules() {
  const OpenFile table;
  table.append(nfc_rule_table());
  const std::string model = run_trainer(
      {{"model_type", "char"}, {"vocab_size", "5"}, {"normalization_rule_tsv", table.own_path()}},
      {"a"});
  return std::string(Message(Message(model).bytes(proto::normalizer)).bytes(proto::character_map));
}

/// How often each character occurs once the text is normalised, commonest first.
class Alphabet {
 public:
  Alphabet(const std::vector<std::string>& sentences, Normalization normalization) {
    std::unordered_map<UChar32, std::int64_t> by_character{{' ', std::ssize(sentences)}};
    const char* form = normalization == Normalization::nfc ? "NFC" : "NFKC";
    for (const std::string& sentence : sentences)
      io::for_each_character(
          io::in_normal_form(form, sentence), [&](std::string_view /*bytes*/, UChar32 letter) {
            ++by_character[letter == '\t' || letter == '\r' || letter == '\n' ? ' ' : letter];
          });
    std::vector<std::int64_t> counts;
    for (const auto& [letter, count] : by_character) counts.push_back(count);
    std::ranges::sort(counts, std::greater());
    const auto total =
        static_cast<double>(std::accumulate(counts.begin(), counts.end(), std::int64_t{0}));
    std::int64_t covered = 0;
    for (const std::int64_t count : counts)
      shares_.push_back(static_cast<double>(covered += count) / total);
  }

  /// The number of characters that it takes to cover this share of the text.
  std::int64_t size_for(double coverage) const {
    return std::ranges::lower_bound(shares_, coverage) - shares_.begin() + 1;
  }
  double coverage_of(std::int64_t size) const { return shares_.at(size - 1); }

 private:
  /// The share of the text that the commonest character covers, the commonest two, and so on.
  std::vector<double> shares_;
};

/// Gives up what the vocabulary has no room for, and says so.
TokenizerRecipe fitted_to_vocabulary(TokenizerRecipe recipe,
                                     const std::vector<std::string>& sentences) {
  constexpr std::int64_t special_tokens = 4, bytes = 256;
  constexpr double least_coverage = 0.98;  // SentencePiece's limit
  const Alphabet alphabet(sentences, recipe.normalization);
  const std::int64_t characters = alphabet.size_for(recipe.coverage);
  const std::int64_t room = recipe.vocabulary - special_tokens - bytes;
  if (recipe.byte_fallback && characters > room) {
    const std::int64_t common = room * 9 / 10;  // the rest is for longer pieces
    if (common >= bytes && alphabet.coverage_of(common) > least_coverage) {
      recipe.coverage = alphabet.coverage_of(common);
      note("Note: the text has {}, so the rarest are spelled in bytes.",
           counted(characters, "different character"));
      return recipe;
    }
    recipe.byte_fallback = false;
    note(
        "Note: byte fallback needs a vocabulary of {} here. Without it, characters that the "
        "training text lacks become the unknown token.",
        with_commas(characters + special_tokens + bytes));
  }
  if (recipe.byte_fallback && room - characters < bytes)
    note(
        "Note: the bytes and the characters leave only {} for longer strings. For shorter "
        "sequences, raise the vocabulary or turn off byte fallback.",
        counted(room - characters, "piece"));
  const std::int64_t most = recipe.vocabulary - special_tokens;
  if (recipe.normalization == Normalization::nfc && characters > most) {
    note("Warning: keeping every character needs a vocabulary of {} here, so NFKC is tried.",
         with_commas(characters + special_tokens));
    recipe.normalization = Normalization::nfkc;
  }
  return recipe;
}

}  // namespace

void SentenceSample::add_document(std::string_view document) {
  while (!document.empty()) {
    const std::size_t length = first_sentence_length(document);
    const std::string_view sentence = trimmed(document.substr(0, length));
    document.remove_prefix(length);
    if (sentence.empty()) continue;
    ++seen_;
    if (std::ssize(sentences_) < limit_)
      sentences_.emplace_back(sentence);
    else if (const std::uint64_t place = scramble(seen_) % seen_; place < sentences_.size())
      sentences_[place] = sentence;
  }
}

std::string train_tokenizer(SentenceSample sample, const TokenizerRecipe& recipe,
                            const std::string& origin) {
  std::vector<std::string>& sentences = sample.sentences();
  if (sentences.empty()) throw InputError("{}: no text to train a tokenizer on", origin);
  for (std::string& sentence : sentences) sentence = with_special_names_broken(std::move(sentence));
  const TokenizerRecipe fitted = fitted_to_vocabulary(recipe, sentences);
  TrainerSettings settings{
      {"model_type", fitted.algorithm},
      {"vocab_size", std::to_string(fitted.vocabulary)},
      {"character_coverage", fmt::format("{}", fitted.coverage)},
      {"pad_id", "3"},
      {"num_threads", std::to_string(fitted.algorithm == "bpe" ? 1 : fitted.threads)},
  };
  if (fitted.byte_fallback) settings["byte_fallback"] = "true";
  if (fitted.normalization == Normalization::nfc) {
    settings["normalization_rule_name"] = nfc_rules_name;
    settings["precompiled_charsmap"] = compiled_nfc_rules();
    for (std::string& sentence : sentences) sentence = io::in_normal_form("NFC", sentence);
  }
  try {
    return run_trainer(settings, std::move(sentences));
  } catch (const InputError& error) {
    throw InputError("cannot train a vocabulary of {} on {}: {}", fitted.vocabulary, origin,
                     error.what());
  }
}

}  // namespace proa::tokenizer
