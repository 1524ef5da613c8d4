#pragma once

#include <vector>

#include "model/stage.hpp"

namespace proa::generate {

struct Prompt {
  Tokens source;
  /// The most tokens to generate, eos included.
  Index limit = 1;
  /// Decides what is drawn in sampling.
  std::uint64_t key = 0;
};

/// Takes sequences through the decoder a token at a time, keeping their keys and values. It starts
/// with a row for each prompt. Collective over one replica's ranks, which all make the same calls.
class StepDecoder {
 public:
  /// A prompt may have `width` rows at once.
  StepDecoder(const model::Stage& stage, const std::vector<Prompt>& prompts, Token bos,
              Index width);

  /// On the last stage, the result has each row's logits.
  model::HeadOutputs step();
  const Device& device() const { return pass_.device; }

  struct Extension {
    Index row;
    Token token;
  };
  /// The rows of the next step. An old row may be extended several times, or not at all.
  void extend(const std::vector<Extension>& extensions);

 private:
  /// Room in the cache for one sequence, and the tokens whose keys and values it holds.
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
  model::Stage::Tape caches_;
  /// Each prompt's rows of the encoder's output, and its `width_` slots.
  std::vector<Range> memory_;
  std::vector<Slot> slots_;
  std::vector<Row> rows_;
  std::vector<std::int32_t> moves_;
  Index cache_rows_ = 0, position_ = 0;
};

}  // namespace proa::generate
