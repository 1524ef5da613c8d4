#include <fmt/ranges.h>

#include <cstring>

#include "base/errors.hpp"
#include "checkpoint/checkpoint.hpp"
#include "checkpoint/checkpoint_format.hpp"

namespace proa::checkpoint {

Checkpoint::Checkpoint(const std::string& path) : file_(path) {
  if (!file_.has_attribute("/", "format") || file_.text_attribute("/", "format") != format::name)
    throw InputError("{} is not a proa checkpoint; a run keeps those in checkpoints/", path);
  version_ = file_.signed_attribute("/", "format_version");
  if (version_ > format::version)
    throw InputError("{} has format version {}, and this proa reads up to {}; use a newer proa",
                     path, version_, format::version);
  for (const DatasetInfo& dataset : file_.list()) datasets_[dataset.name] = dataset;
  read_record();
}

const DatasetInfo& Checkpoint::find(const std::string& name, Stored type) const {
  const auto found = datasets_.find(name);
  if (found == datasets_.end() || found->second.type != type)
    throw DamagedFile("{} lacks /{}", path(), name);
  return found->second;
}

bool Checkpoint::has_optimizer_state() const {
  const auto next = datasets_.lower_bound("optimizer/");
  return next != datasets_.end() && next->first.starts_with("optimizer/");
}

void Checkpoint::require_checksum(const std::string& name, std::uint64_t sum,
                                  std::uint64_t copies) const {
  if (sum != copies * file_.unsigned_attribute(name, "checksum"))
    throw DamagedFile("{} is damaged: /{} does not match its checksum", path(), name);
}

template <class Container>
Container Checkpoint::read_whole(const std::string& name, Stored type) const {
  const DatasetInfo& dataset = find(name, type);
  Container values(dataset.size(), typename Container::value_type{});
  file_.read(dataset, format::whole(dataset), values.data());
  require_checksum(name, format::checksum(dataset, format::whole(dataset), values.data()));
  return values;
}

void Checkpoint::read_record() {
  const auto text = [&](const std::string& name) {
    return read_whole<std::string>(name, Stored::bytes);
  };
  record_.step = file_.signed_attribute("/", "step");
  record_.embedding_rows = file_.signed_attribute("/", "embedding_rows");
  if (file_.has_attribute("/", "decoder_embedding_rows"))
    record_.embedding_rows.own_decoder = file_.signed_attribute("/", "decoder_embedding_rows");
  record_.deck = text(format::deck);
  const auto parsed = [&](const std::string& name, const auto& parse) {
    const std::string json = text(name);
    try {
      return parse(json);
    } catch (const std::exception& error) {
      throw DamagedFile("{} is damaged: {}", path(), error.what());
    }
  };
  record_.state = parsed(format::state, run_state_from_json);
  for (const std::string group : format::tokenizers)
    if (record_.tokenizers.empty() || datasets_.contains(group + "kind"))
      record_.tokenizers.push_back(
          {{text(group + "kind"), text(group + "model"), text(group + "merges")},
           parsed(group + "ids", special_tokens_from_json)});
  for (const auto& [name, dataset] : datasets_)
    if (name.starts_with(format::metrics))
      record_.history.series.push_back({name.substr(format::metrics.size()),
                                        read_whole<std::vector<Point>>(name, Stored::points)});
}

std::uint64_t Checkpoint::read_slice(const Device& device,
                                     const parallel::ShardedTensor& tensor) const {
  const DatasetInfo& dataset = find(tensor.name, Stored::floats);
  if (dataset.shape != tensor.shape())
    throw InputError("{}: /{} has shape {}, but the deck makes it {}", path(), tensor.name,
                     dataset.shape, tensor.shape());
  std::uint64_t sum = 0;
  std::vector<float> values;
  // Whole rows are read, even for a shard of their columns. One large read is far quicker than one
  // for each row, and the other tensor ranks of the node want the same bytes.
  const Range columns = tensor.columns;
  for (const Slab& band : format::bands_of({tensor.rows, {0, tensor.whole_columns}})) {
    values.resize(band.size());
    file_.read(dataset, band, values.data());
    for (Index row = 0; columns.count < tensor.whole_columns && row < band.rows.count; ++row)
      std::memmove(&values[row * columns.count],
                   &values[row * tensor.whole_columns + columns.first],
                   columns.count * sizeof(float));
    device.copy_from_host(values.data(), tensor.local.row_range(band.rows.first - tensor.rows.first,
                                                                band.rows.count));
    sum += format::checksum(dataset, {band.rows, columns}, values.data());
  }
  return sum;
}

std::vector<float> Checkpoint::read_tensor(const std::string& name) const {
  return read_whole<std::vector<float>>(name, Stored::floats);
}

void Checkpoint::load(const parallel::Grid& grid,
                      const std::vector<parallel::ShardedTensor>& tensors) const {
  std::vector<std::uint64_t> sums(tensors.size());
  grid.world.agree([&] {
    for (std::size_t i = 0; i < tensors.size(); ++i)
      if (tensors[i].local) sums[i] = read_slice(grid.device, tensors[i]);
  });
  grid.world.all_reduce(sums);
  grid.world.on_first_rank([&] {
    for (std::size_t i = 0; i < tensors.size(); ++i)
      require_checksum(tensors[i].name, sums[i], tensors[i].copies);
  });
}

void Checkpoint::verify(const parallel::Communicator& ranks) const {
  ranks.agree([&] {
    int turn = 0;
    for (const auto& [name, dataset] : datasets_) {
      if (turn++ % ranks.size() != ranks.rank()) continue;
      std::uint64_t sum = 0;
      for (const Slab& band : format::bands_of(format::whole(dataset))) {
        std::vector<std::byte> bytes(band.size() * bytes_of(dataset.type));
        file_.read(dataset, band, bytes.data());
        sum += format::checksum(dataset, band, bytes.data());
      }
      require_checksum(name, sum);
    }
  });
}

}  // namespace proa::checkpoint
