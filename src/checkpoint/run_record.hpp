#pragma once

#include <string>

#include "checkpoint/metrics.hpp"
#include "data/sample_stream.hpp"
#include "model/spec/model_config.hpp"
#include "tokenizer/tokenizer.hpp"

namespace proa::checkpoint {

struct LossScaleState {
  /// Zero unless the run has trained in fp16.
  double scale = 0;
  Index clean_steps = 0;
  Index overflows = 0;
};

struct RunState {
  data::StreamState stream;
  LossScaleState loss_scale;
  Index tokens = 0;
  double seconds = 0;
  /// This step is to be validated, and has not been yet.
  bool validation_due = false;
};

struct StoredTokenizer {
  tokenizer::TokenizerFiles files;
  tokenizer::SpecialTokens ids;

  bool operator==(const StoredTokenizer& other) const = default;
};

/// All that a checkpoint holds beside its tensors.
struct RunRecord {
  Index step = 0;
  model::EmbeddingRows embedding_rows;
  /// YAML, less the layout keys.
  std::string deck;
  /// The source's, then the target's if that is another.
  std::vector<StoredTokenizer> tokenizers;
  RunState state;
  MetricHistory history;
};

std::string as_json(const tokenizer::SpecialTokens& tokens);
std::string as_json(const RunState& state);
/// These throw a std::exception on anything but what the above write.
tokenizer::SpecialTokens special_tokens_from_json(const std::string& text);
RunState run_state_from_json(const std::string& text);

}  // namespace proa::checkpoint
