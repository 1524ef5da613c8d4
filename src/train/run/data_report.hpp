#pragma once

#include "tokenizer/tokenizer.hpp"
#include "train/run/run_deck.hpp"

namespace proa::train {

/// Prints each corpus's share and expected epochs, and the run's first samples as text.
void print_samples(const deck::Config& config, const tokenizer::Tokenizers& tokenizers,
                   Index count);

struct LoaderBenchmark {
  /// From opening the tokenizer and the corpora to the first global batch: at the run's start, and
  /// with the cursors at its end.
  double first_batch_seconds = 0;
  double late_batch_seconds = 0;
  /// Of sources and targets, on one thread.
  double tokens_per_second = 0;
};

LoaderBenchmark time_loader(const RunDeck& deck);

}  // namespace proa::train
