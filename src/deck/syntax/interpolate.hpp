#pragma once

#include "deck/syntax/node.hpp"

namespace proa::deck {

/// Replaces every ${...} as OmegaConf would, with NeMo's resolvers `multiply` and `sum`, and
/// `oc.env`. One that fails leaves a broken node, since it is an error only if it is read.
void interpolate(Node& deck);

}  // namespace proa::deck
