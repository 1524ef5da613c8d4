#include "train/run/data_changes.hpp"

#include <algorithm>
#include <filesystem>

#include "base/console.hpp"
#include "base/errors.hpp"
#include "base/words.hpp"
#include "deck/stored_deck.hpp"
#include "tasks/validation.hpp"

namespace proa::train {
namespace {

/// A file that has moved is recognised by its corpus and its own name.
const checkpoint::FileRecord* find_earlier(const std::vector<checkpoint::FileRecord>& before,
                                           const checkpoint::FileRecord& file) {
  auto found = std::ranges::find(before, file.path, &checkpoint::FileRecord::path);
  if (found == before.end())
    found = std::ranges::find_if(before, [&](const checkpoint::FileRecord& old) {
      using std::filesystem::path;
      return old.corpus == file.corpus && path(old.path).filename() == path(file.path).filename();
    });
  return found == before.end() ? nullptr : &*found;
}

/// Version 0.1.0 stored no hash, so we make it from the data that the checkpoint's own deck names.
/// Returns 0 if that can no longer be read.
std::uint64_t hash_of_stored_deck(const RunInputs& inputs, const parallel::Communicator& world) {
  std::unique_ptr<tasks::Task> task;
  std::vector<tasks::HeldOut> sets;
  try {
    world.agree([&] {
      task = tasks::make_task(deck::stored_deck(*inputs.checkpoint, {}, 0).config);
      sets = task->open_held_out(inputs.tokenizers, tasks::Use::validation);
    });
    return tasks::hash_held_out(*task, sets, world);
  } catch (const InputError&) {
    return 0;
  }
}

}  // namespace

std::vector<checkpoint::FileRecord> record_files(const data::SampleStream& training) {
  std::vector<checkpoint::FileRecord> records;
  for (std::size_t i = 0; i < training.corpora().size(); ++i)
    for (const auto& file : training.corpora()[i]->files())
      records.push_back({.path = file->path(),
                         .corpus = training.state().cursors[i].identity,
                         .checksum = file->checksum(),
                         .modified = file->checksum_is_complete() ? 0 : file->modified()});
  return records;
}

void note_changed_files(const std::vector<checkpoint::FileRecord>& before,
                        const std::vector<checkpoint::FileRecord>& now) {
  std::vector<std::string> changed, rewritten;
  for (const checkpoint::FileRecord& file : now) {
    const checkpoint::FileRecord* old = find_earlier(before, file);
    if (old && old->checksum != file.checksum)
      changed.push_back(file.path);
    else if (old && old->path == file.path && old->modified != file.modified)
      rewritten.push_back(file.path);
  }
  if (!changed.empty())
    note("Warning: the training data has changed since the last launch, in {}",
         join_first(changed, 10));
  if (!rewritten.empty())
    note(
        "Warning: the training data may have changed since the last launch. These files were "
        "written or touched, and are too large to compare in full: {}",
        join_first(rewritten, 10));
}

checkpoint::ValidationPeriods update_validation_periods(const RunInputs& inputs,
                                                        const parallel::Communicator& world) {
  const std::uint64_t hash = tasks::hash_held_out(*inputs.task, inputs.data.validation, world);
  checkpoint::ValidationPeriods periods;
  Index first_unscored = 0;
  if (inputs.checkpoint) {
    const checkpoint::RunRecord& record = inputs.checkpoint->record();
    periods = record.state.validation;
    if (const auto& losses = record.history.points("val_loss"); !losses.empty())
      first_unscored = losses.back().step + 1;
  }
  if (hash == 0) return periods;  // with no validation there is nothing new to compare
  if (periods.empty() && first_unscored > 0)
    periods.push_back({.data_hash = hash_of_stored_deck(inputs, world)});
  if (!periods.empty() && periods.back().data_hash == hash) return periods;
  // A period that ended before its first validation leaves no trace.
  if (!periods.empty() && periods.back().first_step == first_unscored) periods.pop_back();
  if (periods.empty() || periods.back().data_hash != hash)
    periods.push_back({.first_step = first_unscored, .data_hash = hash});
  return periods;
}

}  // namespace proa::train
