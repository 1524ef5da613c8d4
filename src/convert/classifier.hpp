#pragma once

#include "convert/pretrained.hpp"

namespace proa::convert {

/// Fits a pretrained classifier to the run's labels. If both name the same classes, its outputs are
/// put into the run's order. If proa trained it for another task, it is dropped. `run` gets the
/// names of the outputs that are kept.
void fit_classifier(deck::Config& run, PretrainedModel& model);

}  // namespace proa::convert
