// Text whose tokens count up, so that a sample shows what was done to it.
#pragma once

#include <algorithm>
#include <numeric>

#include "data/objectives/objective.hpp"

namespace proa::testing {

constexpr Token first_sentinel = 1'000'000;
constexpr Token mask_token = 900'000;
constexpr Token first_mode = 900'001;

inline Tokens counting(Index length, Token first = 0) {
  Tokens tokens(length);
  std::iota(tokens.begin(), tokens.end(), first);
  return tokens;
}

inline data::ObjectiveTokens marks(Index sentinels) {
  return {{.bos = -2,
           .eos = -3,
           .mask = mask_token,
           .sentinels = counting(sentinels, first_sentinel),
           .modes = counting(3, first_mode)}};
}

inline Sample corrupted(const data::Objective& objective, const data::Passage& passage,
                        std::uint64_t draw) {
  Random random(scramble(draw));
  return objective.corrupt(passage, random);
}

/// Puts the target's spans back in place of the source's sentinels.
inline Tokens restored(const Sample& sample) {
  Tokens text;
  for (const Token token : sample.source) {
    if (token < first_sentinel) {
      text.push_back(token);
      continue;
    }
    for (auto next = std::ranges::find(sample.labels, token) + 1;
         *next >= 0 && *next < first_sentinel; ++next)
      text.push_back(*next);
  }
  return text;
}

}  // namespace proa::testing
