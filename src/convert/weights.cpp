#include "convert/weights.hpp"

#include <algorithm>
#include <cmath>

#include "base/errors.hpp"

namespace proa::convert {

std::vector<float> Weight::finite_values() const {
  std::vector<float> values = read();
  if (!std::ranges::all_of(values, [](float value) { return std::isfinite(value); }))
    throw InputError("the tensor {} has values that are not finite", origin);
  return values;
}

std::vector<io::StoredTensor> Claims::find(const std::vector<std::string>& names,
                                           const std::vector<Index>& shape) {
  std::vector<io::StoredTensor> found;
  for (const std::string& name : names) {
    if (!file_.has(name)) continue;
    found.emplace_back(file_.at(name)).require_shape(shape);
    claimed_.insert(name);
  }
  return found;
}

void Claims::require_all_claimed() const {
  for (const auto& [name, tensor] : file_.tensors)
    if (!claimed_.contains(name))
      throw InputError("{} holds {}, for which the model has no place", file_.path, tensor.name);
}

std::vector<float> agreed_values(const std::vector<io::StoredTensor>& copies) {
  const io::StoredTensor& first = copies.front();
  std::vector<float> values = first.floats();
  for (const io::StoredTensor& other : std::span(copies).subspan(1))
    if (std::memcmp(other.floats().data(), values.data(), values.size() * sizeof(float)) != 0)
      throw InputError("{}: {} differs from {}, to which the model's settings tie it",
                       other.storage.name, other.name, first.name);
  return values;
}

std::vector<std::string> load_weights(const Weights& weights, model::Stage& stage) {
  const Device& device = stage.grid().device;
  std::vector<std::string> unset;
  stage.grid().world.agree([&] {
    for (const model::Parameter* parameter : stage.parameters().all()) {
      const parallel::ShardedTensor& own = parameter->own.weight;
      const auto found = weights.find(own.name);
      if (found == weights.end() || found->second.shape != own.shape())
        unset.push_back(own.name);
      else if (own.local)
        device.copy_from_host(own.slice_of(found->second.finite_values()).data(), own.local);
    }
  });
  stage.weights().refresh_from_masters();
  return unset;
}

}  // namespace proa::convert
