#pragma once

#include "convert/pretrained.hpp"

namespace proa::convert::ctranslate2 {

/// A CTranslate2 model holds no prefixes, tags or search settings. This prints what a program must
/// pass to it, in order to get the run's outputs.
void note_what_callers_must_do(const PretrainedModel& model);

}  // namespace proa::convert::ctranslate2
