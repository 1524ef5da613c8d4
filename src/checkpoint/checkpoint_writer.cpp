#include <algorithm>
#include <cmath>
#include <filesystem>

#include "base/errors.hpp"
#include "checkpoint/checkpoint.hpp"
#include "checkpoint/checkpoint_format.hpp"

namespace proa::checkpoint {
namespace {

/// A dataset that rank 0 writes whole.
struct Blob {
  DatasetInfo dataset;
  const void* data;
};

/// Creating a dataset is collective, so all ranks need rank 0's sizes. Their own may differ,
/// because the record includes a clock reading.
void take_sizes_from_first_rank(const parallel::Communicator& world, std::vector<Blob>& blobs) {
  std::vector<std::uint64_t> sizes;
  for (const Blob& blob : blobs) sizes.push_back(world.rank() == 0 ? blob.dataset.size() : 0);
  world.all_reduce(sizes);
  for (std::size_t i = 0; i < blobs.size(); ++i)
    blobs[i].dataset.shape = {static_cast<Index>(sizes[i])};
}

/// Writes this rank's shard if it is the owner, and returns the shard's checksum either way.
std::uint64_t write_slice(const Device& device, const parallel::ShardedTensor& tensor,
                          Hdf5File& file) {
  const DatasetInfo dataset = format::dataset_of(tensor);
  std::uint64_t sum = 0;
  std::vector<float> values;
  for (const Slab& band : format::bands_of({tensor.rows, tensor.columns})) {
    values.resize(band.size());
    device.copy_to_host(format::local_band(tensor, band), values.data());
    // Counting, unlike searching, lets the compiler vectorise the loop.
    if (std::ranges::count_if(values, [](float value) { return std::isfinite(value); }) <
        band.size())
      throw Failure("{} is not finite, so {} was not saved; lower model.optim.lr", tensor.name,
                    file.path());
    sum += format::checksum(dataset, band, values.data());
    if (tensor.owned) file.write(dataset, band, values.data());
  }
  return sum;
}

void write_tensors(const parallel::Grid& grid, const std::vector<parallel::ShardedTensor>& tensors,
                   Hdf5File& file) {
  for (const parallel::ShardedTensor& tensor : tensors) file.create(format::dataset_of(tensor));
  std::vector<std::uint64_t> of_owners(tensors.size()), of_holders(tensors.size());
  grid.world.agree([&] {
    for (std::size_t i = 0; i < tensors.size(); ++i) {
      if (tensors[i].local) of_holders[i] = write_slice(grid.device, tensors[i], file);
      if (tensors[i].owned) of_owners[i] = of_holders[i];
    }
  });
  grid.world.all_reduce(of_owners);
  grid.world.all_reduce(of_holders);
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    if (of_holders[i] != of_owners[i] * tensors[i].copies)
      throw Failure("the ranks' copies of {} differ, so {} was not saved; suspect faulty hardware",
                    tensors[i].name, file.path());
    file.set_attribute(tensors[i].name, "checksum", of_owners[i]);
  }
}

void write_record(const parallel::Communicator& world, const RunRecord& record, Hdf5File& file) {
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
  std::vector<Blob> blobs;
  for (const auto& [name, bytes] : texts)
    blobs.push_back({{name, Stored::bytes, {std::ssize(bytes)}}, bytes.data()});
  for (const auto& [name, points] : record.history.series)
    blobs.push_back({{std::string(format::metrics) + name, Stored::points, {std::ssize(points)}},
                     points.data()});
  take_sizes_from_first_rank(world, blobs);

  for (const Blob& blob : blobs) file.create(blob.dataset);
  std::vector<std::uint64_t> sums(blobs.size());
  world.on_first_rank([&] {
    for (std::size_t i = 0; i < blobs.size(); ++i) {
      const auto& [dataset, data] = blobs[i];
      file.write(dataset, format::whole(dataset), data);
      sums[i] = format::checksum(dataset, format::whole(dataset), data);
    }
  });
  world.all_reduce(sums);
  for (std::size_t i = 0; i < blobs.size(); ++i)
    file.set_attribute(blobs[i].dataset.name, "checksum", sums[i]);
  for (const Series& series : record.history.series)
    file.set_attribute(std::string(format::metrics) + series.name, "units", units_of(series.name));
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

void save_checkpoint(const std::string& path, const parallel::Grid& grid, const RunRecord& record,
                     const std::vector<parallel::ShardedTensor>& tensors) {
  Hdf5File file(path, grid.world, stored_bytes(record, tensors));
  write_record(grid.world, record, file);
  write_tensors(grid, tensors, file);
  file.commit();
}

void save_checkpoint(const std::string& path, const RunRecord& record,
                     const std::vector<DatasetInfo>& tensors,
                     const std::function<std::vector<float>(const DatasetInfo&)>& values_of) {
  require_replaceable(path);
  const parallel::Communicator alone;
  Hdf5File file(path, alone);
  write_record(alone, record, file);
  for (const DatasetInfo& tensor : tensors) {
    const std::vector<float> values = values_of(tensor);
    file.create(tensor);
    for (const Slab& band : format::bands_of(format::whole(tensor)))
      file.write(tensor, band, &values[band.rows.first * tensor.columns()]);
    file.set_attribute(tensor.name, "checksum",
                       format::checksum(tensor, format::whole(tensor), values.data()));
  }
  file.commit();
}

}  // namespace proa::checkpoint
