#pragma once

#include "convert/weights.hpp"
#include "deck/config.hpp"
#include "deck/syntax/node.hpp"
#include "tokenizer/tokenizer.hpp"

namespace proa::convert {

/// A trained model from any source. Its tensors are matched and checked, but not yet read.
struct PretrainedModel {
  std::string path;
  deck::Config config;
  tokenizer::Tokenizers tokenizers;
  model::EmbeddingRows rows;
  Weights weights;
};

struct PretrainedRequest {
  deck::PretrainedConfig source;
  /// For a model that comes without its own.
  deck::TokenizerConfig tokenizer;
  /// Likewise, for one whose files do not give its number of heads.
  std::optional<Index> heads;
  /// These apply to the model's settings.
  std::vector<std::string> overrides;
  /// Where a gzipped archive is unpacked; TMPDIR by default.
  std::string scratch_folder;
};

/// Tells the kind of source from its content.
PretrainedModel open_pretrained(const PretrainedRequest& request);

/// Collective. Heads of an encoder that the model lacks keep their values, with a note.
void load_pretrained(const PretrainedModel& model, model::Stage& stage);

/// As a checkpoint of weights alone.
void save_pretrained(const PretrainedModel& model, const std::string& path);

}  // namespace proa::convert
