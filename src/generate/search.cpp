#include "generate/search.hpp"

#include <algorithm>
#include <cmath>

#include "base/errors.hpp"
#include "base/random.hpp"

namespace proa::generate {
namespace {

struct Live {
  Hypothesis hypothesis;
  Index prompt = 0;
  /// Which of its prompt's samples it is.
  Index draw = 0;
};

/// A candidate for the beam: a live row extended by one token or, if `row` is negative, a finished
/// hypothesis.
struct Contender {
  double score;
  Index row = -1;
  Candidate next;
  Index draw = 0;
};

class Searcher {
 public:
  Searcher(const model::Stage& stage, const std::vector<Prompt>& prompts,
           const DecodingTokens& tokens, const Search& search)
      : pipeline_(stage.grid().pipeline),
        prompts_(prompts),
        tokens_(tokens),
        search_(search),
        decoder_(stage, prompts, tokens.bos, search.width),
        finished_(prompts.size(), std::vector<Hypothesis>(search.sampling ? search.width : 0)),
        finished_in_beam_(prompts.size()) {
    for (Index prompt = 0; prompt < std::ssize(prompts); ++prompt)
      live_.push_back({.prompt = prompt});
  }

  std::vector<std::vector<Hypothesis>> run() {
    for (; !live_.empty(); ++position_) advance(next_candidates());
    if (search_.sampling) return finished_;
    for (std::vector<Hypothesis>& found : finished_) {
      std::ranges::stable_sort(found, std::greater(), [&](const Hypothesis& hypothesis) {
        return search_.score(hypothesis.log_probability, std::ssize(hypothesis.tokens));
      });
      found.resize(std::min(std::ssize(found), search_.width));
    }
    return finished_;
  }

 private:
  Index per_row() const { return search_.sampling && position_ > 0 ? 1 : search_.width; }

  std::vector<Candidate> draw_tokens(const model::HeadOutputs& outputs) const {
    const std::vector<float> logits =
        whole_rows(decoder_.device(), outputs.logits, outputs.logit_shards);
    const std::size_t columns = logits.size() / live_.size();
    std::vector<Candidate> drawn;
    for (std::size_t row = 0; row < live_.size(); ++row) {
      for (Index i = 0; i < per_row(); ++i) {
        Random random(
            derive(derive(prompts_[live_[row].prompt].key, live_[row].draw + i), position_));
        drawn.push_back(draw_token(std::span(logits).subspan(row * columns, columns), tokens_.count,
                                   *search_.sampling, random.uniform()));
      }
    }
    return drawn;
  }

  std::vector<Candidate> next_candidates() {
    const model::HeadOutputs outputs = decoder_.step();
    std::vector<Candidate> candidates(live_.size() * per_row());
    if (position_ < std::ssize(tokens_.forced_prefix)) {
      const Token forced = tokens_.forced_prefix[position_];
      for (Index i = 0; i < std::ssize(candidates); ++i)
        candidates[i] = {search_.sampling || i % per_row() == 0 ? forced : -1, 0};
      return candidates;
    }
    if (pipeline_.position().last())
      candidates = search_.sampling ? draw_tokens(outputs)
                                    : top_k(decoder_.device(), outputs.logits, tokens_.count,
                                            per_row(), outputs.logit_shards);
    static_assert(sizeof(Candidate) == 2 * sizeof(std::int32_t));
    pipeline_.broadcast({reinterpret_cast<std::int32_t*>(candidates.data()), 2 * candidates.size()},
                        pipeline_.size() - 1);
    return candidates;
  }

  /// Chooses the contenders that survive this step. `rows` are the live rows of one prompt.
  std::vector<Contender> choose(Range rows, const std::vector<Candidate>& candidates) {
    std::vector<Contender> pool;
    for (const double score : std::exchange(finished_in_beam_[live_[rows.first].prompt], {}))
      pool.push_back({score});
    for (Index row = rows.first; row < rows.end(); ++row) {
      for (Index i = 0; i < per_row(); ++i) {
        const Candidate next = candidates[row * per_row() + i];
        if ((i == 0 && next.token < 0) || std::isnan(next.log_probability))
          throw Failure(
              "the model's logits are not finite; if it runs in fp16, try trainer.precision=bf16");
        if (next.token >= 0)
          pool.push_back(
              {search_.score(live_[row].hypothesis.log_probability + next.log_probability,
                             position_ + 1),
               row, next, live_[row].draw + i});
      }
    }
    if (search_.sampling) return pool;
    std::ranges::stable_sort(pool, std::greater(), &Contender::score);
    pool.resize(std::min(std::ssize(pool), search_.width));
    return pool;
  }

  void advance(const std::vector<Candidate>& candidates) {
    std::vector<Live> next;
    std::vector<StepDecoder::Extension> extensions;
    for (Index first = 0, end = 0; first < std::ssize(live_); first = end) {
      const Index prompt = live_[first].prompt;
      while (end < std::ssize(live_) && live_[end].prompt == prompt) ++end;
      for (const auto& [score, row, candidate, draw] : choose({first, end - first}, candidates)) {
        const bool ends =
            row < 0 || candidate.token == tokens_.eos || position_ + 1 == prompts_[prompt].limit;
        if (ends && !search_.sampling) finished_in_beam_[prompt].push_back(score);
        if (row < 0) continue;
        Hypothesis longer = live_[row].hypothesis;
        longer.tokens.push_back(candidate.token);
        longer.log_probability += candidate.log_probability;
        if (ends) {
          (search_.sampling ? finished_[prompt][draw] : finished_[prompt].emplace_back()) =
              std::move(longer);
          continue;
        }
        next.push_back({std::move(longer), prompt, draw});
        extensions.push_back({row, candidate.token});
      }
    }
    live_ = std::move(next);
    decoder_.extend(extensions);
  }

  const parallel::Communicator& pipeline_;
  const std::vector<Prompt>& prompts_;
  const DecodingTokens& tokens_;
  const Search& search_;
  StepDecoder decoder_;
  /// The decoder's rows, in order of prompt.
  std::vector<Live> live_;
  /// For each prompt: all its finished hypotheses, and the scores of those still in the beam.
  std::vector<std::vector<Hypothesis>> finished_;
  std::vector<std::vector<double>> finished_in_beam_;
  Index position_ = 0;
};

}  // namespace

double Search::score(double log_probability, Index tokens) const {
  const auto length = static_cast<double>(tokens + 1);  // NeMo counts bos
  return log_probability / std::pow((5 + length) / 6, length_penalty);
}

std::vector<std::vector<Hypothesis>> decode(const model::Stage& stage,
                                            const std::vector<Prompt>& prompts,
                                            const DecodingTokens& tokens, const Search& search) {
  return Searcher(stage, prompts, tokens, search).run();
}

}  // namespace proa::generate
