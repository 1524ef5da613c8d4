#include "tokenizer/subword_sampler.hpp"

#include <algorithm>
#include <cstring>
#include <limits>

#include "base/errors.hpp"
#include "io/characters.hpp"
#include "tokenizer/sentencepiece_proto.hpp"

namespace proa::tokenizer {
namespace {

/// The text from the start of `first` to the end of `last`, which are parts of one string.
std::string_view spanning(std::string_view first, std::string_view last) {
  return {first.data(), last.data() + last.size()};
}

double log_of_sum(double log_a, double log_b) {
  const auto [least, most] = std::minmax(log_a, log_b);
  return std::isinf(least) ? most : most + std::log1p(std::exp(least - most));
}

void require_suitable(const TokenizerFiles& files, SubwordSampling settings,
                      const std::string& section) {
  if (files.kind != TokenizerFiles::sentencepiece)
    throw InputError(
        "{}.{} needs a plain SentencePiece .model file, but this tokenizer is of the kind {}",
        section, settings.unigram_alpha ? "sampling_alpha" : "bpe_dropout", files.kind);
  const std::uint64_t type =
      Message(Message(files.model).bytes(proto::trainer)).number(proto::model_type, proto::unigram);
  if (settings.bpe_dropout > 0 && type != proto::byte_pairs)
    throw InputError("{}.bpe_dropout needs a BPE model; for a unigram model, set sampling_alpha",
                     section);
  if (settings.unigram_alpha && type != proto::unigram)
    throw InputError("{}.sampling_alpha needs a unigram model; for a BPE model, set bpe_dropout",
                     section);
}

}  // namespace

SubwordSampler::SubwordSampler(Tokenizer tokenizer, SubwordSampling settings,
                               const std::string& section)
    : tokenizer_(std::move(tokenizer)), settings_(settings) {
  require_suitable(tokenizer_.files(), settings_, section);
  for (const std::string_view bytes : Message(tokenizer_.files().model).list(proto::pieces)) {
    const Message entry(bytes);
    Piece& piece = pieces_.emplace_back();
    if (entry.number(proto::type, proto::normal) != proto::normal) continue;
    piece.text = entry.bytes(proto::text);
    if (const std::string_view score = entry.bytes(proto::score); score.size() == sizeof(float))
      std::memcpy(&piece.score, score.data(), sizeof(float));
    ids_[piece.text] = static_cast<Token>(pieces_.size() - 1);
    longest_piece_ = std::max(longest_piece_, piece.text.size());
  }
}

bool SubwordSampler::is_ordinary(Token token) const {
  return token < std::ssize(pieces_) && !pieces_[token].text.empty();
}

const SubwordSampler::Piece* SubwordSampler::find(std::string_view text) const {
  const auto found = ids_.find(text);
  return found == ids_.end() ? nullptr : &pieces_[found->second];
}

Tokens SubwordSampler::resample(const Tokens& tokens, Random& random) const {
  const auto ends_word = [&](Token next) {
    return !is_ordinary(next) || pieces_[next].text.starts_with("▁");
  };
  Tokens result;
  for (auto first = tokens.begin(); first != tokens.end();) {
    if (!is_ordinary(*first)) {
      result.push_back(*first++);
      continue;
    }
    const auto end = std::find_if(first + 1, tokens.end(), ends_word);
    append_word({first, end}, random, result);
    first = end;
  }
  return result;
}

void SubwordSampler::append_word(std::span<const Token> word, Random& random,
                                 Tokens& result) const {
  std::string text;
  for (const Token token : word) text += pieces_[token].text;
  Spelling characters;
  io::for_each_character(text,
                         [&](std::string_view bytes, UChar32) { characters.push_back(bytes); });
  const Spelling spelling = settings_.unigram_alpha ? sample_lattice(characters, random)
                                                    : merge_with_dropout(characters, random);
  // A character may occur only inside longer pieces, and then it cannot stand alone.
  if (std::ranges::any_of(spelling, [&](std::string_view piece) { return !find(piece); })) {
    result.insert(result.end(), word.begin(), word.end());
    return;
  }
  for (const std::string_view piece : spelling) result.push_back(ids_.at(piece));
}

SubwordSampler::Spelling SubwordSampler::merge_with_dropout(Spelling symbols,
                                                            Random& random) const {
  // merges[i] joins symbols i and i + 1. It is null if there is no such piece, or if it was
  // skipped.
  const auto merge_at = [&](std::size_t i) {
    return i + 1 < symbols.size() ? find(spanning(symbols[i], symbols[i + 1])) : nullptr;
  };
  const auto priority = [](const Piece* merge) {
    return merge ? merge->score : -std::numeric_limits<float>::infinity();
  };
  std::vector<const Piece*> merges;
  for (std::size_t i = 0; i < symbols.size(); ++i) merges.push_back(merge_at(i));
  while (true) {
    const auto best = std::ranges::max_element(merges, {}, priority);
    if (!*best) return symbols;
    *best = nullptr;
    if (random.uniform() < settings_.bpe_dropout) continue;
    const auto i = best - merges.begin();
    symbols[i] = spanning(symbols[i], symbols[i + 1]);
    symbols.erase(symbols.begin() + i + 1);
    merges.erase(merges.begin() + i + 1);
    merges[i] = merge_at(i);
    if (i > 0) merges[i - 1] = merge_at(i - 1);
  }
}

// Forward filtering and backward sampling.
SubwordSampler::Spelling SubwordSampler::sample_lattice(const Spelling& characters,
                                                        Random& random) const {
  struct Edge {
    std::size_t start;
    /// The log of the weight of all spellings that end with this piece.
    double log_weight;
  };
  const std::size_t length = characters.size();
  std::vector<std::vector<Edge>> ending_at(length + 1);
  std::vector<double> log_total(length + 1, -std::numeric_limits<double>::infinity());
  log_total[0] = 0;
  for (std::size_t start = 0; start < length; ++start) {
    if (std::isinf(log_total[start])) continue;
    for (std::size_t end = start + 1; end <= std::min(length, start + longest_piece_); ++end) {
      const Piece* piece = find(spanning(characters[start], characters[end - 1]));
      if (!piece) continue;
      const double log_weight = log_total[start] + settings_.unigram_alpha.value() * piece->score;
      ending_at[end].push_back({start, log_weight});
      log_total[end] = log_of_sum(log_total[end], log_weight);
    }
  }

  // The word came from pieces, so at least one path reaches its end.
  Spelling spelling;
  for (std::size_t end = length; end > 0;) {
    auto edge = ending_at[end].begin();
    for (double left = random.uniform(); edge + 1 != ending_at[end].end(); ++edge) {
      left -= std::exp(edge->log_weight - log_total[end]);
      if (left < 0) break;
    }
    spelling.push_back(spanning(characters[edge->start], characters[end - 1]));
    end = edge->start;
  }
  std::ranges::reverse(spelling);
  return spelling;
}

}  // namespace proa::tokenizer
