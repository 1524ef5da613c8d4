#include "tokenizer/tokenizer_training.hpp"

#include <sentencepiece_trainer.h>

#include <unordered_map>

#include "base/console.hpp"
#include "base/errors.hpp"
#include "base/words.hpp"
#include "kernels/runtime/hash.hpp"

namespace proa::tokenizer {
namespace {

// SentencePiece skips any sentence over 4,192 bytes, so we split long documents.
constexpr std::size_t longest_sentence = 4000;

std::size_t first_sentence_length(std::string_view text) {
  const std::size_t line = std::min(text.find('\n'), text.size());
  if (line <= longest_sentence) return std::max<std::size_t>(line, 1);
  const std::size_t space = text.rfind(' ', longest_sentence);
  if (space != std::string_view::npos && space > 0) return space;
  std::size_t cut = longest_sentence;
  while ((static_cast<unsigned char>(text[cut]) & 0xC0U) == 0x80U) --cut;
  return cut;
}

/// Takes a reservoir sample. SentencePiece's own sampling is seeded from the clock, so it is not
/// reproducible.
std::vector<std::string> sample_sentences(const io::DocumentFiles& files, std::int64_t limit) {
  std::vector<std::string> sample;
  std::uint64_t seen = 0;
  const std::int64_t skipped = io::for_each_document(files, [&](const std::string& document) {
    for (std::string_view rest = document; !rest.empty();) {
      const std::size_t length = first_sentence_length(rest);
      const std::string_view sentence = trimmed(rest.substr(0, length));
      rest.remove_prefix(length);
      if (sentence.empty()) continue;
      ++seen;
      if (std::ssize(sample) < limit)
        sample.emplace_back(sentence);
      else if (const std::uint64_t place = scramble(seen) % seen; place < sample.size())
        sample[place] = sentence;
    }
  });
  if (skipped > 0) note("Skipped {}.", counted(skipped, "bad line"));
  return sample;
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

}  // namespace

std::string train_tokenizer(const io::DocumentFiles& files, const TokenizerRecipe& recipe) {
  Sentences sentences(sample_sentences(files, recipe.sample_size));
  if (sentences.done()) throw InputError("{}: no text to train a tokenizer on", join(files.paths));
  const std::unordered_map<std::string, std::string> settings{
      {"model_type", recipe.algorithm},
      {"vocab_size", std::to_string(recipe.vocabulary)},
      {"character_coverage", fmt::format("{}", recipe.coverage)},
      {"pad_id", "3"},
      {"num_threads", std::to_string(recipe.algorithm == "bpe" ? 1 : recipe.threads)},
      {"minloglevel", "2"},
  };
  std::string model;
  const auto status = sentencepiece::SentencePieceTrainer::Train(settings, &sentences, &model);
  if (!status.ok())
    throw InputError("cannot train a vocabulary of {} on {}: {}", recipe.vocabulary,
                     join(files.paths), plain_reason(status.message()));
  return model;
}

}  // namespace proa::tokenizer
