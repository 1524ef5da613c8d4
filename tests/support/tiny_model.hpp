// Small models and batches for tests.
#pragma once

#include <string>
#include <vector>

#include "base/random.hpp"
#include "generate/search.hpp"
#include "train/learner.hpp"

namespace proa::testing {

using Overrides = std::vector<std::string>;

/// An odd size, so that tensor ranks get uneven shards.
constexpr Index tiny_vocabulary = 43;

Overrides operator+(Overrides left, const Overrides& right);

/// Ways to save time or memory, none of which may change a result.
inline const Overrides every_saving{"model.pipeline_schedule=zero_bubble",
                                    "model.sequence_parallel=true",
                                    "model.loss_chunk_tokens=5",
                                    "model.optim.sharded_gradients=true",
                                    "model.encoder.activations_checkpoint_granularity=selective",
                                    "model.decoder.activations_checkpoint_method=uniform"};

/// A 2 + 2 layer model of width 16 with every dropout on.
deck::Config tiny_config(const Overrides& overrides = {});
/// Draws every option and size of the model. Its heads are a multiple of `head_multiple`.
Overrides random_model(Random& random, Index head_multiple = 1);

/// Makes every parameter random and large, biases and gains included, so that mistakes show.
void randomize(model::Stage& stage);

Sample random_sample(Index source, Index target, std::uint64_t key);
/// Of lengths from 1 to 12.
std::vector<Sample> random_samples(Index count, std::uint64_t key);
/// For BERT: two segments, two masked places and a next-sentence label.
std::vector<Sample> random_bert_samples(Index count, std::uint64_t key);

std::vector<generate::Prompt> random_prompts(Index count, std::uint64_t key);
/// The whole pass that predicts a hypothesis's tokens, after the bos 1.
Sample sample_of(const generate::Prompt& prompt, const generate::Hypothesis& hypothesis);
/// The tokens of each prompt's hypotheses.
std::vector<std::vector<Tokens>> tokens_of(
    const std::vector<std::vector<generate::Hypothesis>>& found);

/// A learner with randomized weights on this rank alone, whatever the job's size.
class SoloLearner : public train::Learner {
 public:
  explicit SoloLearner(const deck::Config& config);
};

/// Against the whole tensors of `reference`, relative to each one's largest entry.
struct Disagreement {
  double error = 0;
  std::string tensor;
};
Disagreement compare_gradients(train::Learner& learner, train::Learner& reference);
/// Of the weights and the optimiser's state.
Disagreement compare_state(train::Learner& learner, train::Learner& reference);

/// For each tensor whose name holds `part`, compares the gradient with finite differences along a
/// direction that is half the gradient and half random. An error of 1 is at the tolerance.
Disagreement check_finite_differences(train::Learner& learner, const std::string& part = "");

}  // namespace proa::testing
