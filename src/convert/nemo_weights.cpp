#include "convert/nemo_weights.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/errors.hpp"
#include "convert/nemo_layout.hpp"

namespace proa {

NemoTensors::NemoTensors(const Safetensors& file, std::string prefix, const Model& model)
    : file_(file), prefix_(std::move(prefix)), config_(model.config()) {
  const std::vector<std::string> names = file.names();
  for (const std::string& name : names)
    if (name.find("dense_h_to_4h_2") != std::string::npos) fused_gates_ = false;
  std::set<std::string> wanted;
  for (const Parameter* parameter : model.parameters().all())
    wanted.insert(prefix_ + nemo_source(parameter->spec.name, config_, fused_gates_).name);
  for (const std::string& name : names) {
    // NeMo lists shared embeddings a second time, under the decoder's name.
    const bool alias =
        config_.share_embeddings && name.find(".decoder_embedding.") != std::string::npos;
    if (name.starts_with(prefix_) && !wanted.contains(name) && !alias)
      throw InputError("{} holds {}, for which the deck's model has no place", file.path(), name);
  }
}

NemoTensors::Slice NemoTensors::slice_for(const ShardedTensor& parameter) const {
  const NemoSource source = nemo_source(parameter.name, config_, fused_gates_);
  const std::string name = prefix_ + source.name;
  const std::vector<float> fused = file_.floats(name);
  if (std::ssize(fused) != source.parts * parameter.whole_size() ||
      (!parameter.vector && file_.shape(name).back() != parameter.whole_columns))
    throw InputError("{}: {} has {} values, but the deck makes it {} x {}", file_.path(), name,
                     fused.size(), source.parts * parameter.whole_rows, parameter.whole_columns);
  const float largest = std::ranges::max(fused, {}, [](float value) { return std::abs(value); });
  return {parameter.slice_of(source.extract(fused)), source.name, std::abs(largest)};
}

Index nemo_embedding_rows(const Safetensors& weights) {
  const auto& shape = weights.shape("enc_dec_model.encoder_embedding.word_embeddings.weight");
  return shape.empty() ? 0 : shape.front();
}

void load_nemo_weights(const Safetensors& weights, Stage& stage) {
  const Device& device = stage.grid().device;
  const NemoTensors tensors(weights, "", stage.model());
  for (const Parameter* parameter : stage.parameters().held())
    device.copy_from_host(tensors.slice_for(parameter->weight).values.data(),
                          parameter->weight.local);
  stage.parameters().refresh(device);
}

}  // namespace proa
