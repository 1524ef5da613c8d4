#include "model/batch.hpp"

#include <algorithm>
#include <numeric>

#include "kernels/runtime/hash.hpp"

namespace proa::model {
namespace {

using Integers = std::vector<std::int32_t>;

Lookup lookup_of(const Device& device, const Integers& ids) {
  Integers order(ids.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::int32_t token) { return ids[token]; });
  return {device.upload(ids, 1), device.upload(order, 1)};
}

void pack_for_heads(const Device& device, const ModelConfig& model, std::span<const Sample> samples,
                    Batch& batch) {
  Integers segments, masked, firsts;
  std::vector<float> sequence_labels;
  for (const Sample& sample : samples) {
    const auto first = static_cast<std::int32_t>(segments.size());
    const Index length = std::ssize(sample.source);
    for (Index place = 0; place < length; ++place)
      segments.push_back(
          model.segments > 1 && sample.second_segment > 0 && place >= sample.second_segment ? 1
                                                                                            : 0);
    for (const std::int32_t place : sample.masked_places) masked.push_back(first + place);
    if (sample.sequence_label) sequence_labels.push_back(*sample.sequence_label);
    firsts.push_back(first);
    batch.spans.push_back({first, length});
    batch.keys.push_back(sample.key);
  }
  const Tokens pooled(1);
  batch.latent = pack_sequences(device, std::vector(samples.size(), &pooled), batch.keys);
  batch.segments = lookup_of(device, segments);
  batch.first_rows = device.upload(firsts, 1);
  if (!masked.empty()) batch.masked_rows = device.upload(masked, 1);
  if (sequence_labels.empty()) return;
  batch.sequence_labels =
      model.heads.labels == 1
          ? device.upload(sequence_labels, 1)
          : device.upload(Integers(sequence_labels.begin(), sequence_labels.end()), 1);
}

}  // namespace

Sequences key_sequences(const Device& device, const std::vector<Range>& spans) {
  Sequences sequences;
  Integers values;
  for (const Range& span : spans) {
    require(span.count > 0 && span.end() < (Index{1} << 31), "a sequence has tokens, within 2^31");
    values.push_back(static_cast<std::int32_t>(span.first));
    values.push_back(static_cast<std::int32_t>(span.count));
    sequences.longest = std::max(sequences.longest, span.count);
  }
  sequences.spans = device.upload(values, 2);
  return sequences;
}

Packed pack_sequences(const Device& device, const std::vector<const Tokens*>& sequences,
                      const std::vector<std::uint64_t>& keys, Index first_position, Index filler) {
  Integers words, positions, owners, key_halves;
  std::vector<Range> spans;
  for (std::size_t owner = 0; owner < sequences.size(); ++owner) {
    spans.push_back({std::ssize(words), std::ssize(*sequences[owner])});
    Index position = first_position;
    for (const Token word : *sequences[owner]) {
      const std::uint64_t key = derive(keys[owner], position);
      key_halves.push_back(static_cast<std::int32_t>(key));
      key_halves.push_back(static_cast<std::int32_t>(key >> 32U));
      words.push_back(word);
      positions.push_back(static_cast<std::int32_t>(position++));
      owners.push_back(static_cast<std::int32_t>(owner));
    }
  }
  key_halves.resize(key_halves.size() + 2 * filler);
  Packed packed{.tokens = std::ssize(words),
                .sequences = key_sequences(device, spans),
                .words = lookup_of(device, words),
                .positions = lookup_of(device, positions),
                .dropout_keys = device.upload(key_halves, 2)};
  packed.reach = first_position + packed.sequences.longest;
  packed.sequences.owners = device.upload(owners, 1);
  packed.sequences.positions = packed.positions.ids;
  return packed;
}

Batch pack_batch(const Device& device, const ModelConfig& model, std::span<const Sample> samples,
                 Index filler, Index copies) {
  std::vector<const Tokens*> sources, targets;
  std::vector<std::uint64_t> keys;
  Integers labels;
  for (Index number = 0; number < copies; ++number) {
    for (const Sample& sample : samples) {
      sources.push_back(&sample.source);
      targets.push_back(&sample.decoder_input);
      keys.push_back(number == 0 ? sample.key : derive(derive(sample.key, "copy"), number));
    }
  }
  for (const Sample& sample : samples)
    labels.insert(labels.end(), sample.labels.begin(), sample.labels.end());
  Batch batch;
  batch.source = pack_sequences(device, sources, keys, 0, filler);
  if (model.encoder.architecture == Architecture::perceiver) {
    const Tokens latents(model.encoder.latents);
    batch.latent = pack_sequences(device, std::vector(keys.size(), &latents), keys, 0, filler);
  }
  if (model.encoder_only) pack_for_heads(device, model, samples, batch);
  if (labels.empty()) return batch;
  if (!model.encoder_only) batch.target = pack_sequences(device, targets, keys, 0, filler);
  batch.labels = device.upload(labels, 1);
  return batch;
}

}  // namespace proa::model
