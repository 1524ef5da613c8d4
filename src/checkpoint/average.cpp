#include "checkpoint/average.hpp"

#include <algorithm>
#include <deque>
#include <filesystem>

#include "base/errors.hpp"
#include "checkpoint/checkpoint.hpp"

namespace proa::checkpoint {
namespace {

std::vector<DatasetInfo> weights_of(const Checkpoint& checkpoint) {
  std::vector<DatasetInfo> weights;
  for (const auto& [name, dataset] : checkpoint.datasets())
    if (name.starts_with("model/")) weights.push_back(dataset);
  return weights;
}

void require_weights_of(const Checkpoint& model, const Checkpoint& other) {
  for (const DatasetInfo& tensor : weights_of(model))
    if (const auto found = other.datasets().find(tensor.name);
        found == other.datasets().end() || found->second.shape != tensor.shape)
      throw InputError(
          "{} lacks /{} in the shape that {} has; average the checkpoints of one model",
          other.path(), tensor.name, model.path());
}

}  // namespace

void average_checkpoints(const std::vector<std::string>& paths, const std::string& output) {
  std::deque<Checkpoint> checkpoints;
  for (const std::string& path : paths) {
    const Checkpoint &added = checkpoints.emplace_back(path), &first = checkpoints.front();
    std::error_code absent;
    if (std::filesystem::equivalent(path, output, absent))
      throw InputError("-o {} would replace one of the inputs", output);
    require_weights_of(first, added);
    require_weights_of(added, first);
    if (added.record().tokenizers != first.record().tokenizers)
      throw InputError("{} and {} have different tokenizers; average the checkpoints of one model",
                       first.path(), path);
  }
  RunRecord record = std::ranges::max_element(checkpoints, {}, [](const Checkpoint& one) {
                       return one.record().step;
                     })->record();
  record.history = {};  // the logged scores do not describe the averaged weights
  save_checkpoint(output, record, weights_of(checkpoints.front()), [&](const DatasetInfo& tensor) {
    std::vector<double> sums(tensor.size());
    for (const Checkpoint& checkpoint : checkpoints)
      std::ranges::transform(sums, checkpoint.read_tensor(tensor.name), sums.begin(), std::plus());
    std::vector<float> means(sums.size());
    std::ranges::transform(sums, means.begin(), [&](double sum) {
      return static_cast<float>(sum / static_cast<double>(paths.size()));
    });
    return means;
  });
}

}  // namespace proa::checkpoint
