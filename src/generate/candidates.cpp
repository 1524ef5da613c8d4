#include "generate/candidates.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace proa::generate {
namespace {

void apply_log_softmax(std::span<float> scores) {
  const float highest = std::ranges::max(scores);
  double sum = 0;
  for (const float score : scores) sum += std::exp(score - highest);
  const float shift = highest + static_cast<float>(std::log(sum));
  for (float& score : scores) score -= shift;
}

/// Applies any rules, at the cost of bringing whole rows to the host.
std::vector<Candidate> best_on_host(std::vector<float> logits,
                                    const std::vector<const Tokens*>& outputs,
                                    const LogitRules& rules, Index count, bool is_greedy) {
  const std::size_t columns = logits.size() / outputs.size();
  std::vector<Candidate> candidates(outputs.size() * count);
  std::vector<Token> tokens(rules.count);
  for (std::size_t row = 0; row < outputs.size(); ++row) {
    const std::span<float> scores = std::span(logits).subspan(row * columns, columns);
    if (!is_greedy) apply_log_softmax(scores);
    rules.apply(*outputs[row], scores);
    if (is_greedy || rules.renormalizes) apply_log_softmax(scores);
    if (std::isnan(scores.front())) continue;
    std::iota(tokens.begin(), tokens.end(), 0);
    const Index ranked = std::min(count, rules.count);
    std::partial_sort(tokens.begin(), tokens.begin() + ranked, tokens.end(), [&](Token a, Token b) {
      return std::pair(scores[a], b) > std::pair(scores[b], a);
    });
    for (Index rank = 0; rank < ranked && std::isfinite(scores[tokens[rank]]); ++rank)
      candidates[row * count + rank] = {tokens[rank], scores[tokens[rank]]};
  }
  return candidates;
}

}  // namespace

std::vector<Candidate> best_candidates(const Device& device, const model::HeadOutputs& head,
                                       const std::vector<const Tokens*>& outputs,
                                       const LogitRules& rules, Index count, bool is_greedy) {
  constexpr Index most_bans_on_device = 32;
  std::vector<Tokens> banned;
  Index most_banned = 0;
  for (const Tokens* output : outputs)
    most_banned =
        std::max(most_banned, std::ssize(banned.emplace_back(rules.banned_after(*output))));
  const bool changes_scores = rules.repetition_penalty != 1 || (rules.renormalizes && !is_greedy);
  if (changes_scores || most_banned > most_bans_on_device)
    return best_on_host(whole_rows(device, head.logits, head.logit_shards), outputs, rules, count,
                        is_greedy);

  // A few bans need only as many more of the best tokens.
  const Index asked = count + most_banned;
  const std::vector<Candidate> best =
      top_k(device, head.logits, rules.count, asked, head.logit_shards);
  std::vector<Candidate> candidates;
  for (std::size_t row = 0; row < outputs.size(); ++row) {
    for (const Candidate& next : std::span(best).subspan(row * asked, asked))
      if (!std::ranges::binary_search(banned[row], next.token)) candidates.push_back(next);
    candidates.resize((row + 1) * count);
  }
  return candidates;
}

}  // namespace proa::generate
