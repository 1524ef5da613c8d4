#pragma once

#include <string>
#include <vector>

namespace proa::checkpoint {

/// Writes the mean of the checkpoints' weights as a snapshot, with the deck of the latest. Throws
/// unless they have the same tensors and tokenizers.
void average_checkpoints(const std::vector<std::string>& paths, const std::string& output);

}  // namespace proa::checkpoint
