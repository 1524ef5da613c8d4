#pragma once

#include <vector>

#include "model/stage.hpp"

namespace proa::generate {

struct Prompt {
  Tokens source;
  /// The most tokens to generate, eos included.
  Index limit = 1;
  /// The random key for sampling.
  std::uint64_t key = 0;
};

/// Runs the decoder one token at a time, with a KV cache. Each live hypothesis is one row of the
/// batch, and at first there is one row for each prompt. Collective over one replica's ranks, which
/// must all make the same calls.
class StepDecoder {
 public:
  /// `width` is the most rows that one prompt may have at once.
  StepDecoder(const model::Stage& stage, const std::vector<Prompt>& prompts, Token bos,
              Index width);

  /// Decodes one position. On the last pipeline stage, the result holds each row's logits.
  model::HeadOutputs step();
  const Device& device() const { return pass_.device; }

  struct Extension {
    Index row;
    Token token;
  };
  /// Sets the rows of the next step, each of which is a current row plus one token. A current row
  /// may be extended several times, or not at all.
  void extend(const std::vector<Extension>& extensions);

 private:
  /// The part of the KV cache for one sequence, and the tokens whose keys and values it holds.
  struct Slot {
    Index start;
    Tokens tokens;
  };
  struct Row {
    Index slot;
    Token input;
  };

  void pack_step();
  model::Boundary crossing(Index block) const;
  Index branch(Index parent, std::vector<bool>& taken);

  const model::Stage& stage_;
  Index width_;
  model::Pass pass_;
  /// One for each of the stage's chunks.
  std::vector<model::Stage::Tape> caches_;
  /// For each prompt, its rows in the encoder's output.
  std::vector<Range> memory_;
  /// Each prompt has `width_` consecutive slots.
  std::vector<Slot> slots_;
  std::vector<Row> rows_;
  /// Pairs of cache rows (from, to) that the next step must copy first.
  std::vector<std::int32_t> moves_;
  Index cache_rows_ = 0, position_ = 0;
};

}  // namespace proa::generate
