#include "deck/config.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "base/errors.hpp"
#include "base/share.hpp"
#include "base/words.hpp"

namespace proa::deck {

std::string TokenizerConfig::path() const {
  if (library == TokenizerLibrary::megatron) return vocabulary_file;
  const bool folder = library == TokenizerLibrary::huggingface && model.empty() && !type.empty();
  return folder ? type + "/tokenizer.json" : model;
}

namespace {

/// Parses DD:HH:MM:SS into seconds. Empty text means infinity.
double seconds_of(const std::string& text, const char* key) {
  if (text.empty()) return std::numeric_limits<double>::infinity();
  constexpr std::array units{86400, 3600, 60, 1};
  const std::vector<std::string> parts = split(text, ':');
  double seconds = 0;
  for (std::size_t i = 0; i < units.size(); ++i) {
    const auto part = parts.size() == units.size() ? to_number(parts[i]) : std::nullopt;
    if (!part || *part < 0)
      throw InputError("{} = {} is not DD:HH:MM:SS; four hours is 00:04:00:00", key, text);
    seconds += *part * units.at(i);
  }
  return seconds;
}

std::string language_of(const std::vector<std::string>& languages, std::size_t corpus) {
  return languages.empty() ? "" : languages[std::min(corpus, languages.size() - 1)];
}

}  // namespace

std::string TranslationConfig::source_language(std::size_t corpus) const {
  return language_of(source_languages, corpus);
}

std::string TranslationConfig::target_language(std::size_t corpus) const {
  return language_of(target_languages, corpus);
}

Index Config::source_length() const {
  if (fine_tunes()) return fine_tuning.train.text.longest;
  return translates() ? translation.train.longest : pretraining.source_length;
}

Index Config::target_length() const {
  if (model.encoder_only) return pretrains() ? pretraining.masked_count(source_length()) : 1;
  if (fine_tunes()) return fine_tuning.train.longest_target;
  return translates() ? translation.train.longest : pretraining.target_length;
}

Index Config::generation_limit(Index source_tokens) const {
  return translates() ? source_tokens + decoding.margin : target_length();
}

Index Config::samples_per_step() const {
  if (!takes_batches()) return trainer.global_batch;
  return translation.batches_per_step *
         divide_up(translation.tokens_in_batch(), source_length() + target_length());
}

double TrainerConfig::time_limit() const { return seconds_of(max_time, "trainer.max_time"); }

double Config::seconds_between_saves() const {
  return seconds_of(run.save_time, "exp_manager.checkpoint_callback_params.train_time_interval");
}

}  // namespace proa::deck
