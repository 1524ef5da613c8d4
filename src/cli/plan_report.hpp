#pragma once

#include <optional>

#include "deck/deck.hpp"
#include "deck/hardware.hpp"
#include "model/model.hpp"

namespace proa {

/// What `proa plan` prints.
struct PlanReport {
  const Deck& deck;
  /// Of the first tensor rank.
  const Model& model;
  Index ranks;
  /// Without one, no time is simulated.
  std::optional<Hardware> machine;
  bool json;
  std::string trace_path;

  /// Of the deck's own layout.
  void print_layout() const;
  void print_search() const;
};

}  // namespace proa
