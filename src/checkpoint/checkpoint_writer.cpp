#include <filesystem>

#include "base/errors.hpp"
#include "base/partial_file.hpp"
#include "checkpoint/checkpoint.hpp"
#include "checkpoint/checkpoint_format.hpp"

namespace proa::checkpoint {
namespace {

void write_whole(const DatasetInfo& dataset, const void* data, Hdf5File& file) {
  file.create(dataset);
  file.write(dataset, format::whole(dataset), data);
  file.set_attribute(dataset.name, "checksum",
                     format::checksum(dataset, format::whole(dataset), data));
}

/// Throws unless `path` is new or holds only weights, such as an earlier result of the same
/// command.
void require_replaceable(const std::string& path) {
  std::error_code absent;
  bool replaceable = !std::filesystem::exists(path, absent);
  try {
    replaceable = replaceable || !Checkpoint(path).has_optimizer_state();
  } catch (const InputError&) {
    replaceable = false;
  }
  if (!replaceable)
    throw InputError(
        "-o {} would replace a run's checkpoint, or something else that is not weights alone; "
        "choose another name",
        path);
}

}  // namespace

std::vector<parallel::ShardedTensor> in_group(const std::string& group,
                                              std::vector<parallel::ShardedTensor> tensors) {
  for (parallel::ShardedTensor& tensor : tensors) tensor.name = group + "/" + tensor.name;
  return tensors;
}

Index stored_bytes(const RunRecord& record, const std::vector<parallel::ShardedTensor>& tensors) {
  Index bytes = 0;
  for (const StoredTokenizer& tokenizer : record.tokenizers)
    bytes += std::ssize(tokenizer.files.model);
  for (const parallel::ShardedTensor& tensor : tensors)
    bytes += tensor.whole_size() * bytes_of(Stored::floats);
  return bytes;
}

void write_record(const RunRecord& record, Hdf5File& file) {
  file.set_attribute("/", "format", std::string(format::name));
  file.set_attribute("/", "format_version", format::version);
  file.set_attribute("/", "step", record.step);
  file.set_attribute("/", "embedding_rows", record.embedding_rows.encoder);
  if (record.embedding_rows.own_decoder > 0)
    file.set_attribute("/", "decoder_embedding_rows", record.embedding_rows.own_decoder);

  std::map<std::string, std::string> texts{{format::deck, record.deck},
                                           {format::state, as_json(record.state)}};
  for (std::size_t i = 0; i < record.tokenizers.size(); ++i) {
    const std::string group = format::tokenizers.at(i);
    const auto& [files, ids] = record.tokenizers[i];
    texts.insert({{group + "kind", files.kind},
                  {group + "model", files.model},
                  {group + "merges", files.merges},
                  {group + "ids", as_json(ids)}});
  }
  for (const auto& [name, bytes] : texts)
    write_whole({name, Stored::bytes, {std::ssize(bytes)}}, bytes.data(), file);
  for (const auto& [series, points] : record.history.series) {
    const std::string name = std::string(format::metrics) + series;
    write_whole({name, Stored::points, {std::ssize(points)}}, points.data(), file);
    file.set_attribute(name, "units", units_of(series));
  }
}

void save_checkpoint(const std::string& path, const RunRecord& record,
                     const std::vector<DatasetInfo>& tensors,
                     const std::function<std::vector<float>(const DatasetInfo&)>& values_of) {
  require_replaceable(path);
  const PartialFile partial(path);
  Hdf5File file(path, Hdf5File::Mode::create);
  write_record(record, file);
  for (const DatasetInfo& tensor : tensors) {
    const std::vector<float> values = values_of(tensor);
    file.create(tensor);
    for (const Slab& band : format::bands_of(format::whole(tensor)))
      file.write(tensor, band, &values[band.rows.first * tensor.columns()]);
    file.set_attribute(tensor.name, "checksum", format::checksum(0, values));
  }
  file.close();
  partial.publish();
}

}  // namespace proa::checkpoint
