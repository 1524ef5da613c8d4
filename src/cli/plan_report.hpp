#pragma once

#include <optional>

#include "deck/deck.hpp"
#include "model/model.hpp"
#include "plan/hardware.hpp"

namespace proa::cli {

/// What `proa plan` prints.
struct PlanReport {
  const deck::Deck& deck;
  /// Of the first tensor rank.
  const model::Model& model;
  Index ranks;
  /// Without one, no time is simulated.
  std::optional<plan::Hardware> machine;
  bool json;
  std::string trace_path;

  /// Of the deck's own layout.
  void print_layout() const;
  void print_search() const;
};

}  // namespace proa::cli
