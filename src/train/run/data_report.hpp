#pragma once

#include "tokenizer/tokenizer.hpp"
#include "train/run/run_deck.hpp"

namespace proa::train {

/// Prints each corpus's share and expected epochs, and the run's first samples as text.
void print_samples(const deck::Config& config, const tokenizer::Tokenizers& tokenizers,
                   Index count);

struct LoaderBenchmark {
  /// The time from opening the tokenizer and the corpora to the first global batch, when starting
  /// the run and when resuming at its end.
  double first_batch_seconds = 0;
  double late_batch_seconds = 0;
  /// Source and target tokens, produced on one thread.
  double tokens_per_second = 0;
};

LoaderBenchmark time_loader(const RunDeck& deck);

}  // namespace proa::train
