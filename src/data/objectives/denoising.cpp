// The five noising functions of BART (Lewis et al., 2019). The target is the clean text.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/errors.hpp"
#include "data/objectives/objective.hpp"
#include "tokenizer/framing.hpp"

namespace proa::data {
namespace {

Index share_of(double rate, Index count) {
  return static_cast<Index>(std::ceil(rate * static_cast<double>(count) - 1e-9));
}

/// `wanted` different numbers below `count`, in random order.
std::vector<Index> pick(Index wanted, Index count, Random& random) {
  std::vector<Index> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  for (Index i = 0; i < wanted; ++i) std::swap(numbers[i], numbers[i + random.below(count - i)]);
  numbers.resize(wanted);
  return numbers;
}

Index poisson(double mean, Random& random) {
  Index count = 0;
  for (double time = 0; (time -= std::log1p(-random.uniform())) < mean;) ++count;
  return count;
}

class Denoising : public Objective {
 public:
  Denoising(const ObjectiveConfig& config, tokenizer::SpecialTokens special)
      : noise_(config.denoising),
        source_length_(config.source_length),
        special_(std::move(special)) {}

  Index window() const override { return source_length_ - 2; }
  bool needs_sentences() const override { return noise_.permutation > 0; }

  Sample corrupt(Passage passage, Random& random) const override {
    Sample sample{infilled(with_sentences_permuted(passage, random), random)};
    tokenizer::set_target(sample, passage.tokens, special_);
    Tokens& source = sample.source;
    for (const Index place :
         pick(share_of(noise_.masking, std::ssize(source)), std::ssize(source), random))
      source[place] = special_.mask;
    const Index deletions =
        std::min(share_of(noise_.deletion, std::ssize(source)), std::ssize(source) - 1);
    for (const Index place : pick(deletions, std::ssize(source), random)) source[place] = -1;
    std::erase(source, -1);
    if (random.uniform() < noise_.rotation)
      std::rotate(source.begin(), source.begin() + random.below(std::ssize(source)), source.end());
    return sample;
  }

 private:
  Tokens with_sentences_permuted(const Passage& passage, Random& random) const {
    std::vector<Index> bounds = passage.sentence_starts;
    bounds.insert(bounds.begin(), 0);
    bounds.push_back(std::ssize(passage.tokens));
    const Index count = std::ssize(bounds) - 1;
    const std::vector<Index> moved = pick(share_of(noise_.permutation, count), count, random);
    std::vector<Index> places = moved, order(count);
    std::ranges::sort(places);
    std::iota(order.begin(), order.end(), 0);
    for (std::size_t i = 0; i < moved.size(); ++i) order[places[i]] = moved[i];
    Tokens text;
    for (const Index sentence : order)
      text.insert(text.end(), passage.tokens.begin() + bounds[sentence],
                  passage.tokens.begin() + bounds[sentence + 1]);
    return text;
  }

  /// Each span becomes one mask token, so a span of length 0 inserts a mask. Spans are placed at
  /// random among the kept tokens, so none overlap and the masked fraction is exact.
  Tokens infilled(const Tokens& text, Random& random) const {
    const Index budget = share_of(noise_.infilling, std::ssize(text));
    const Index kept = std::ssize(text) - budget;
    std::vector<Index> lengths;
    for (Index left = budget; left > 0; left -= lengths.back()) {
      const bool last_room = kept + std::ssize(lengths) + 1 == source_length_;
      lengths.push_back(last_room ? left : std::min(poisson(noise_.mean_span, random), left));
    }
    std::vector<Index> spans(kept + lengths.size(), -1);
    const std::vector<Index> places = pick(std::ssize(lengths), std::ssize(spans), random);
    for (std::size_t i = 0; i < lengths.size(); ++i) spans[places[i]] = lengths[i];
    Tokens source;
    auto next = text.begin();
    for (const Index length : spans) {
      source.push_back(length < 0 ? *next : special_.mask);
      next += length < 0 ? 1 : length;
    }
    return source;
  }

  DenoisingConfig noise_;
  Index source_length_;
  tokenizer::SpecialTokens special_;
};

}  // namespace

std::unique_ptr<Objective> make_denoising(const ObjectiveConfig& config,
                                          tokenizer::SpecialTokens special) {
  const DenoisingConfig& noise = config.denoising;
  if (noise.masking + noise.deletion + noise.infilling + noise.permutation + noise.rotation == 0)
    throw InputError("model.data.denoising asks for no noise; set one, such as text_infilling=0.3");
  return std::make_unique<Denoising>(config, std::move(special));
}

}  // namespace proa::data
