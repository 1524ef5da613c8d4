#pragma once

#include "deck/config.hpp"
#include "model/stage.hpp"

namespace proa::plan {

/// Collective. Cuts the deck's model into pipeline stages by their estimated time and memory, and
/// builds this rank's stage. Every rank makes the same cut. The weights start as zeros.
model::Stage make_stage(const deck::Config& config, model::EmbeddingRows vocabulary,
                        const parallel::Grid& grid);

}  // namespace proa::plan
