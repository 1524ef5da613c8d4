#include "checkpoint/checkpoint_save.hpp"

#include "base/errors.hpp"
#include "checkpoint/checkpoint.hpp"
#include "checkpoint/checkpoint_format.hpp"
#include "checkpoint/disk_space.hpp"

namespace proa::checkpoint {
namespace {

/// Returns the position of each tensor in the file, in floats.
std::vector<std::uint64_t> lay_out(const RunRecord& record,
                                   const std::vector<parallel::ShardedTensor>& tensors,
                                   Hdf5File& file) {
  reserve_disk_space(partial_name(file.path()), stored_bytes(record, tensors));
  write_record(record, file);
  std::vector<std::uint64_t> starts;
  for (const parallel::ShardedTensor& tensor : tensors) {
    const Index offset = file.create(format::dataset_of(tensor));
    require(offset % sizeof(float) == 0, "HDF5 aligns datasets as it was asked to");
    starts.push_back(offset / sizeof(float));
  }
  return starts;
}

}  // namespace

// HDF5's records share pages of the file with the tensors, and an NFS client writes whole pages
// from its cache. So rank 0 has always closed the file before any rank writes a stripe.
CheckpointSave::CheckpointSave(std::string path, const parallel::Grid& grid,
                               const RunRecord& record,
                               const std::vector<parallel::ShardedTensor>& tensors,
                               HostBuffer* copy)
    : path_(std::move(path)) {
  const parallel::Communicator& world = grid.world;
  std::optional<Hdf5File> metadata;
  std::vector<std::uint64_t> starts(tensors.size());
  world.on_first_rank([&] {
    partial_.emplace(path_);
    starts = lay_out(record, tensors, metadata.emplace(path_, Hdf5File::Mode::create));
  });
  world.all_reduce(starts);

  StripeExchange exchange(grid, tensors, starts);
  if (copy) {
    float* values = copy->at_least(exchange.rounds() * exchange.stripe_floats());
    for (Index round = 0; round < exchange.rounds(); ++round)
      kept_.push_back(exchange.collect(round, values + round * exchange.stripe_floats()));
    std::erase_if(kept_, [](const Stripe& stripe) { return stripe.runs.empty(); });
  }
  const std::vector<std::uint64_t> checksums = check(world, tensors, exchange);
  world.on_first_rank([&] {
    for (std::size_t i = 0; i < tensors.size(); ++i)
      metadata.value().set_attribute(tensors[i].name, "checksum", checksums[i]);
    metadata.value().close();
    RawFile(path_).forget_cached_pages();
  });
  if (!copy) write_round_by_round(world, exchange);
}

std::vector<std::uint64_t> CheckpointSave::check(
    const parallel::Communicator& world, const std::vector<parallel::ShardedTensor>& tensors,
    StripeExchange& exchange) const {
  world.agree([&] {
    exchange.finish_checks();
    if (const parallel::ShardedTensor* tensor = exchange.not_finite())
      throw Failure("{} is not finite, so {} was not saved; lower model.optim.lr", tensor->name,
                    path_);
  });
  std::vector<std::uint64_t> of_holders = exchange.checksums(), of_owners(tensors.size());
  for (std::size_t i = 0; i < tensors.size(); ++i)
    if (tensors[i].owned) of_owners[i] = of_holders[i];
  world.all_reduce(of_owners);
  world.all_reduce(of_holders);
  for (std::size_t i = 0; i < tensors.size(); ++i)
    if (of_holders[i] != of_owners[i] * tensors[i].copies)
      throw Failure("the ranks' copies of {} differ, so {} was not saved; suspect faulty hardware",
                    tensors[i].name, path_);
  return of_owners;
}

void CheckpointSave::write_round_by_round(const parallel::Communicator& world,
                                          StripeExchange& exchange) const {
  std::optional<RawFile> file;
  HostBuffer buffer;
  for (Index round = 0; round < exchange.rounds(); ++round) {
    const Stripe stripe = exchange.collect(round, buffer.at_least(exchange.stripe_floats()));
    world.agree([&] {
      if (stripe.runs.empty()) return;
      if (!file) file.emplace(path_);
      stripe.write_to(*file);
    });
  }
  world.agree([&] {
    if (file) file->sync();
  });
}

void CheckpointSave::write_kept_stripes() {
  if (kept_.empty()) return;
  const RawFile file(path_);
  for (const Stripe& stripe : kept_) {
    stripe.write_to(file);
    ++stripes_written_;
  }
  file.sync();
}

void save_checkpoint(const std::string& path, const parallel::Grid& grid, const RunRecord& record,
                     const std::vector<parallel::ShardedTensor>& tensors) {
  const CheckpointSave save(path, grid, record, tensors, nullptr);
  grid.world.on_first_rank([&] { save.publish(); });
}

}  // namespace proa::checkpoint
