#pragma once

#include "deck/config.hpp"
#include "model/stage.hpp"

namespace proa::plan {

/// Cuts the deck's model into pipeline stages by their estimated time and memory. Every rank makes
/// the same cut.
model::Placement place_stages(const deck::Config& config, model::EmbeddingRows vocabulary,
                              const parallel::Grid& grid);

/// Collective. Builds this rank's stage as `place_stages` places it. The weights start as zeros.
model::Stage make_stage(const deck::Config& config, model::EmbeddingRows vocabulary,
                        const parallel::Grid& grid);

}  // namespace proa::plan
