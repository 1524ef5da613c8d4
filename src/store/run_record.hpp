#pragma once

#include <string>

#include "data/sample_stream.hpp"
#include "store/metrics.hpp"
#include "text/tokenizer.hpp"

namespace proa {

struct LossScaleState {
  /// Zero unless the run has trained in fp16.
  double scale = 0;
  Index clean_steps = 0;
  Index overflows = 0;
};

struct RunState {
  StreamState stream;
  LossScaleState loss_scale;
  Index tokens = 0;
  double seconds = 0;
  /// This step is to be validated, and has not been yet.
  bool validation_due = false;
};

/// All that a checkpoint holds beside its tensors.
struct RunRecord {
  Index step = 0;
  Index embedding_rows = 0;
  /// YAML, less the layout keys.
  std::string deck;
  TokenizerFiles tokenizer;
  SpecialTokens special_tokens;
  RunState state;
  MetricHistory history;
};

std::string as_json(const SpecialTokens& tokens);
std::string as_json(const RunState& state);
/// These throw a std::exception on anything but what the above write.
SpecialTokens special_tokens_from_json(const std::string& text);
RunState run_state_from_json(const std::string& text);

}  // namespace proa
