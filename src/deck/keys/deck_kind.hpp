// What kind of deck this is. That decides which keys apply, so it is worked out before they are
// read.
#pragma once

#include "deck/config.hpp"
#include "deck/syntax/node.hpp"

namespace proa::deck {

/// Throws if the deck has the sections of two tasks.
TaskKind task_of(const Node& deck);
/// Whether the deck pre-trains a BERT, which implies `model.encoder_only`.
bool pretrains_bert(const Node& deck);
/// Whether the deck lacks `model.encoder` or `model.decoder`, as before NeMo 1.11.
bool is_flat(const Node& deck);

}  // namespace proa::deck
