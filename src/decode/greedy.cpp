#include "decode/greedy.hpp"

#include <algorithm>

#include "kernels/logits.hpp"

namespace proa {
namespace {

/// A sequence that is still being generated.
struct Live {
  std::size_t number;
  Tokens last;
  /// Its rows in the memory, and its first in the cache.
  Range memory;
  Index cache_start;
};

class GreedySearch {
 public:
  GreedySearch(const Stage& stage, const std::vector<Prompt>& prompts, const DecodingTokens& tokens)
      : stage_(stage),
        model_(stage.model()),
        pipeline_(stage.grid().pipeline),
        prompts_(prompts),
        tokens_(tokens),
        outputs_(prompts.size()) {}

  std::vector<Tokens> run() {
    const bool perceiver = model_.config().encoder.architecture == Architecture::perceiver;
    std::vector<Sample> samples;
    Index memory_rows = 0;
    for (const Prompt& prompt : prompts_) {
      const Index length = perceiver ? model_.config().encoder.latents : std::ssize(prompt.source);
      live_.push_back({samples.size(), {tokens_.bos}, {memory_rows, length}, cache_rows_});
      samples.push_back({prompt.source});
      memory_rows += length;
      cache_rows_ += prompt.limit;
    }
    Pass pass = stage_.new_pass(samples);
    Packed& memory = perceiver ? pass.batch.latent : pass.batch.source;
    for (Index position = 0; !live_.empty(); ++position) {
      pack_step(position, pass.batch);
      // The first step takes the source through the encoder; later ones only attend to its output.
      if (position > 0) memory.sequences = memory_sequences();
      advance(next_tokens(pass, position == 0));
    }
    return outputs_;
  }

 private:
  void pack_step(Index position, Batch& batch) const {
    const Device& device = stage_.grid().device;
    std::vector<const Tokens*> words;
    std::vector<Range> cached;
    std::vector<std::int32_t> new_rows;
    for (const Live& sequence : live_) {
      words.push_back(&sequence.last);
      cached.push_back({sequence.cache_start, position + 1});
      new_rows.push_back(static_cast<std::int32_t>(sequence.cache_start + position));
    }
    batch.target =
        pack_sequences(device, words, std::vector<std::uint64_t>(words.size()), position);
    batch.cache = {cache_rows_, key_sequences(device, cached), device.upload(new_rows, 1)};
  }

  Sequences memory_sequences() const {
    std::vector<Range> spans;
    for (const Live& sequence : live_) spans.push_back(sequence.memory);
    return key_sequences(stage_.grid().device, spans);
  }

  /// What crosses a boundary in this step.
  Boundary crossing(Index block, bool first_step) const {
    if (first_step) return model_.boundary(block);
    return block > model_.decoder_start() ? Boundary{model_.boundary(block).hidden} : Boundary{};
  }

  Tokens next_tokens(Pass& pass, bool first_step) {
    Activations x = stage_.allocate(pass, crossing(stage_.blocks().first, first_step));
    std::vector<Message> arriving, leaving;
    add_messages(x, pipeline_.rank() - 1, arriving);
    pipeline_.exchange({}, arriving).wait();

    if (first_step) stage_.forward(pass, {0, model_.decoder_start()}, x, nullptr);
    stage_.step(pass, x, caches_);

    add_messages(x, pipeline_.rank() + 1, leaving);
    pipeline_.exchange(leaving, {}).wait();
    Tokens chosen(live_.size());
    if (pipeline_.position().last())
      chosen = likeliest_tokens(pass.device, pass.logits, tokens_.count, pass.logit_shards);
    pipeline_.broadcast(chosen, pipeline_.size() - 1);
    return chosen;
  }

  void advance(const Tokens& chosen) {
    for (std::size_t i = 0; i < live_.size(); ++i) {
      live_[i].last = {chosen[i]};
      if (chosen[i] != tokens_.eos) outputs_[live_[i].number].push_back(chosen[i]);
    }
    std::erase_if(live_, [&](const Live& sequence) {
      return sequence.last.front() == tokens_.eos ||
             std::ssize(outputs_[sequence.number]) == prompts_[sequence.number].limit;
    });
  }

  const Stage& stage_;
  const Model& model_;
  const Communicator& pipeline_;
  const std::vector<Prompt>& prompts_;
  DecodingTokens tokens_;
  std::vector<Live> live_;
  std::vector<Tokens> outputs_;
  Stage::Tape caches_;
  Index cache_rows_ = 0;
};

}  // namespace

std::vector<Tokens> decode_greedily(const Stage& stage, const std::vector<Prompt>& prompts,
                                    const DecodingTokens& tokens) {
  return GreedySearch(stage, prompts, tokens).run();
}

}  // namespace proa
