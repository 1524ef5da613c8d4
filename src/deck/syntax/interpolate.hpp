#pragma once

#include "deck/syntax/node.hpp"

namespace proa::deck {

/// Replaces every ${...} as OmegaConf would, with `oc.env` and NeMo's resolvers `multiply` and
/// `sum`. A failed interpolation leaves a `broken` node, which is an error only if it is read.
void interpolate(Node& deck);

}  // namespace proa::deck
