#pragma once

#include "convert/ctranslate2/model_file.hpp"
#include "convert/pretrained.hpp"

namespace proa::convert::ctranslate2 {

/// Names and arranges the model's weights as CTranslate2's TransformerSpec does. The model must be
/// one for which `find_obstacle` finds none, and it must outlive the result.
ModelFile describe_variables(const PretrainedModel& model, Quantization quantization);

}  // namespace proa::convert::ctranslate2
