#pragma once

#include <functional>
#include <string>
#include <vector>

#include "deck/config.hpp"
#include "deck/syntax/node.hpp"

namespace proa::deck {

/// A deck that has been read and checked.
struct Deck {
  Config config;
  /// The keys that it gives and that change nothing here.
  std::vector<std::string> without_effect;
  /// Behaviours of NeMo's that it gets, and that its author may not expect.
  std::vector<std::string> notes;
  /// Whether the global batch comes from trainer.accumulate_grad_batches, and so from the ranks.
  bool global_batch_derived = false;
};

/// Applies the overrides to a parsed deck, and resolves its interpolations.
Node compose_deck(Node file, const std::vector<std::string>& overrides);

/// Gives the settings of the pretrained model that a deck names, of which it sees a first reading.
using PretrainedSettings = std::function<Config(const Config& asking)>;

/// Composes and reads a parsed deck, for a job of `ranks` ranks; 0 means as few as will do. A
/// resolved deck needs no `pretrained`.
Deck read_deck(Node file, const std::vector<std::string>& overrides, Index ranks,
               const PretrainedSettings& pretrained = {});

/// Parses YAML text, as a checkpoint holds it.
Node parse_deck(const std::string& text, const std::string& name);

enum class LayoutKeys { kept, left_out };

/// Every setting that has an effect, as a deck that reads back the same.
std::string resolved_deck(const Config& config, LayoutKeys layout);

/// Such as "model.optim.lr, from 0.1 to 0.2", for each setting with an effect that differs.
std::vector<std::string> changed_settings(const Config& before, const Config& after);

/// Throws, naming the key, if `wanted` changes what the run in `origin` cannot change.
void require_same_run(const Config& stored, const Config& wanted, const std::string& origin);

}  // namespace proa::deck
