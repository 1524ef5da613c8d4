#include "data/pairs/augmentation.hpp"

#include <algorithm>

#include "base/words.hpp"
#include "io/unicode.hpp"

namespace proa::data {
namespace {

/// Removes the final marks only if both sides have one, and some text before it.
void drop_final_punctuation(std::string& source, std::string& target) {
  static const io::Finder find_ending = io::match_finder(R"(\s*\p{Sentence_Terminal}+\z)");
  const io::Substrings of_source = find_ending(source), of_target = find_ending(target);
  if (of_source.empty() || of_target.empty()) return;
  const std::size_t source_length = source.size() - of_source.back().size();
  const std::size_t target_length = target.size() - of_target.back().size();
  if (source_length == 0 || target_length == 0) return;
  source.resize(source_length);
  target.resize(target_length);
}

/// Swaps two neighbouring characters, or leaves one out, or types one twice.
std::string with_typo(const std::string& text, Random& random) {
  io::Substrings letters = io::graphemes_of(text);
  if (letters.size() < 2) return text;
  const auto place = letters.begin() + random.below(std::ssize(letters) - 1);
  switch (random.below(3)) {
    case 0: std::iter_swap(place, place + 1); break;
    case 1: letters.erase(place); break;
    default: letters.insert(place, std::string_view(*place));
  }
  std::string result;
  for (const std::string_view letter : letters) result += letter;
  return result;
}

}  // namespace

PairAugmenter::PairAugmenter(Augmentation settings, PairFormat format, const std::string& prefix)
    : settings_(std::move(settings)), format_(std::move(format)) {
  const tokenizer::Tokenizers& tokenizers = format_.tokenizers;
  // Noise works on decoded text, in which the prefix appears as the tokenizer has normalised it.
  prefix_ = tokenizers.source.decode(tokenizers.source.encode(trimmed(prefix)));
  if (prefix.ends_with(' ')) prefix_ += ' ';
  if (settings_.source_sampling.is_on())
    source_sampler_.emplace(tokenizers.source, settings_.source_sampling,
                            "model.encoder_tokenizer");
  if (settings_.target_sampling.is_on())
    target_sampler_.emplace(tokenizers.target(), settings_.target_sampling,
                            "model.decoder_tokenizer");
}

SentencePair PairAugmenter::augment(SentencePair pair, std::uint64_t key) const {
  Random random(key);
  if (SentencePair noisy = with_noise(pair, random); fits(noisy)) pair = std::move(noisy);
  SentencePair sampled{
      source_sampler_ ? source_sampler_->resample(pair.source, random) : pair.source,
      target_sampler_ ? target_sampler_->resample(pair.target, random) : pair.target};
  return fits(sampled) ? sampled : pair;
}

SentencePair PairAugmenter::with_noise(const SentencePair& pair, Random& random) const {
  const TextNoise& noise = settings_.noise;
  const bool drops_punctuation = random.uniform() < noise.drop_final_punctuation;
  const bool has_typo = random.uniform() < noise.typos;
  const double case_draw = random.uniform();
  const bool changes_case = case_draw < noise.upper_case + noise.title_case;
  if (!drops_punctuation && !has_typo && !changes_case) return pair;

  const tokenizer::Tokenizer& reader = format_.tokenizers.source;
  const tokenizer::Tokenizer& writer = format_.tokenizers.target();
  std::string source = reader.decode(pair.source), target = writer.decode(pair.target);
  // A pair with an unknown token does not decode to its text, so it stays as it is.
  const bool is_whole =
      reader.encode(source) == pair.source && writer.encode(target) == pair.target;
  if (!is_whole || !source.starts_with(prefix_)) return pair;
  source.erase(0, prefix_.size());

  if (drops_punctuation) drop_final_punctuation(source, target);
  if (changes_case) {
    const auto recase = case_draw < noise.upper_case ? io::in_upper_case : io::in_title_case;
    source = recase(source, settings_.source_language);
    target = recase(target, settings_.target_language);
  }
  if (has_typo) source = with_typo(source, random);
  SentencePair noisy{reader.encode(prefix_ + source), writer.encode(target)};
  // The vocabulary may lack a capital, and the model must not learn to write the unknown token.
  return std::ranges::count(noisy.target, writer.pieces().roles().unknown) > 0 ? pair : noisy;
}

bool PairAugmenter::fits(const SentencePair& pair) const {
  return std::ssize(pair.source) <= format_.max_source_tokens() &&
         std::ssize(pair.target) <= format_.max_target_tokens;
}

}  // namespace proa::data
