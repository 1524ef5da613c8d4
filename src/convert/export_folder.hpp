#pragma once

#include <filesystem>
#include <functional>

#include "convert/pretrained.hpp"

namespace proa::convert {

/// Makes the folder of an export, which appears only once `fill` has written all of it.
void write_export_folder(const std::string& folder,
                         const std::function<void(const std::filesystem::path&)>& fill);

/// Gives a multilingual model the languages of its run as its defaults, if that had one pair.
PretrainedModel with_languages_of_run(PretrainedModel model);

}  // namespace proa::convert
