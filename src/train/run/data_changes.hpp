// Finds out whether a run's data is still what it was at the last launch.
#pragma once

#include "train/run/run_inputs.hpp"

namespace proa::train {

std::vector<checkpoint::FileRecord> record_files(const data::SampleStream& training);

/// Warns of each file whose contents differ from those at the last launch.
void note_changed_files(const std::vector<checkpoint::FileRecord>& before,
                        const std::vector<checkpoint::FileRecord>& now);

/// Collective. Returns which validation data was used at which steps, with a new entry if this
/// launch's data differs. Checkpoints are ranked only against those scored on the same data.
checkpoint::ValidationPeriods update_validation_periods(const RunInputs& inputs,
                                                        const parallel::Communicator& world);

}  // namespace proa::train
