#include "convert/nemo/batch.hpp"

#include <algorithm>
#include <numeric>

#include "base/errors.hpp"

namespace proa::convert {
namespace {

using Row = std::vector<std::int64_t>;

std::vector<Row> rows_of(const io::TensorFile& batch, const std::string& name,
                         const std::string& like) {
  const Row values = batch.at(name).integers(), &shape = batch.at(name).shape;
  if (shape.size() != 2 || shape != batch.at(like).shape || shape[0] != batch.size_of("enc_ids", 0))
    throw InputError("{}: {} must be [samples, length], like {}", batch.path, name, like);
  std::vector<Row> rows;
  for (auto first = values.begin(); first != values.end(); first += shape[1])
    rows.emplace_back(first, first + shape[1]);
  return rows;
}

/// Removes each row's padding. A token becomes `Sample::uncounted` where the mask `counts_name` is
/// 0.
std::vector<Tokens> unpadded(const io::TensorFile& batch, const std::string& name,
                             const std::string& mask_name, const std::string& counts_name,
                             Index longest, Index vocabulary) {
  const auto ids = rows_of(batch, name, name), masks = rows_of(batch, mask_name, name);
  const auto counts = rows_of(batch, counts_name, name);
  std::vector<Tokens> rows(ids.size());
  for (std::size_t row = 0; row < ids.size(); ++row) {
    const Index length = std::ranges::find(masks[row], 0) - masks[row].begin();
    if (length == 0 || length > longest ||
        std::ranges::count(masks[row], 0) != std::ssize(masks[row]) - length)
      throw InputError("{}: row {} of {} must have from 1 to {} ones, and then only zeros",
                       batch.path, row, mask_name, longest);
    for (Index i = 0; i < length; ++i) {
      const std::int64_t id = ids[row][i];
      if (counts[row][i] != 0 && (id < 0 || id >= vocabulary))
        throw InputError("{}: row {} of {} has the id {}, but the embedding has {} rows",
                         batch.path, row, name, id, vocabulary);
      rows[row].push_back(counts[row][i] != 0 ? static_cast<Token>(id) : Sample::uncounted);
    }
  }
  return rows;
}

std::vector<Sample> without_decoder(const std::vector<Tokens>& sources,
                                    const std::vector<Row>& segments) {
  std::vector<Sample> samples;
  for (const Tokens& source : sources) {
    const Row& own = segments[samples.size()];
    Sample& sample = samples.emplace_back(Sample{.source = source, .labels = source});
    sample.masked_places.resize(source.size());
    std::iota(sample.masked_places.begin(), sample.masked_places.end(), 0);
    if (const Index second = std::ranges::find(own, 1) - own.begin(); second < std::ssize(source))
      sample.second_segment = second;
  }
  return samples;
}

}  // namespace

std::vector<Sample> read_nemo_batch(const io::TensorFile& batch, const model::Model& model) {
  const model::ModelConfig& config = model.config();
  const Index source = config.longest_sequence(config.encoder);
  const Index target = config.longest_sequence(config.decoder), rows = model.vocabulary().decoder();
  const auto sources = unpadded(batch, "enc_ids", "enc_mask", "enc_mask", source, rows);
  if (config.encoder_only) return without_decoder(sources, rows_of(batch, "segments", "enc_ids"));
  const auto inputs = unpadded(batch, "dec_ids", "dec_mask", "dec_mask", target, rows);
  const auto labels = unpadded(batch, "labels", "dec_mask", "loss_mask", target, rows);
  std::vector<Sample> samples;
  for (std::size_t i = 0; i < sources.size(); ++i)
    samples.push_back({sources[i], inputs[i], labels[i], i});
  return samples;
}

}  // namespace proa::convert
