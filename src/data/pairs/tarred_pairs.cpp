#include <algorithm>
#include <filesystem>
#include <mutex>
#include <nlohmann/json.hpp>
#include <regex>

#include "base/errors.hpp"
#include "base/files.hpp"
#include "base/words.hpp"
#include "data/pairs/pickled_batch.hpp"
#include "data/pairs/stored_pairs.hpp"
#include "io/archive_index.hpp"
#include "io/line_reader.hpp"

namespace proa::data {
namespace {

namespace fs = std::filesystem;

constexpr Index most_tars = 1'000'000, most_batch_bytes = Index{1} << 28;
/// A sample's number is batch * `rows_apart` + row. No batch within the size limit has this many
/// rows.
constexpr Index rows_apart = most_batch_bytes / 8;

struct TarList {
  std::vector<std::string> paths;
  /// The number of batches according to the metadata, or zero if it is unknown.
  Index batches = 0;
};

TarList read_metadata(const std::string& path) {
  const auto json = nlohmann::json::parse(join(io::read_lines(path), "\n"), nullptr, false);
  TarList list;
  try {
    list = {json.at("tar_files"), json.at("num_batches")};
  } catch (const nlohmann::json::exception&) {
    throw InputError(
        "{} is not the metadata of a tarred set, which is JSON with tar_files and num_batches",
        path);
  }
  std::error_code absent;
  // The tars may have moved since the metadata was written, so we also look beside it.
  for (std::string& tar : list.paths)
    if (!fs::exists(tar, absent)) tar = fs::path(path).parent_path() / fs::path(tar).filename();
  return list;
}

TarList list_of(const TarredSet& set) {
  if (set.tars.empty()) return read_metadata(set.metadata);
  TarList list;
  for (const std::string& pattern : set.tars)
    std::ranges::copy(expand_ranges(pattern), std::back_inserter(list.paths));
  return list;
}

Tokens sentence_of(const Tokens& row, const tokenizer::Tokenizer& tokenizer) {
  const tokenizer::SpecialTokens& special = tokenizer.special();
  const auto end = std::find(row.begin() + 1, row.end(), special.eos);
  if (row.front() != special.bos || end == row.end() ||
      std::any_of(row.begin(), end, [&](Token id) { return id < 0 || id >= tokenizer.size(); }))
    throw InputError(
        "it has a row that is not bos ({}), ids below {} and eos ({}); use the tokenizer that the "
        "tars were written with",
        special.bos, tokenizer.size(), special.eos);
  return {row.begin() + 1, end};
}

class TarredPairs : public StoredPairs {
 public:
  TarredPairs(const TarredSet& set, PairFormat format)
      : name_(set.tars.empty() ? set.metadata : join(set.tars)),
        format_(std::move(format)),
        reversed_(set.reversed) {
    const TarList list = list_of(set);
    // A set may have thousands of tars, so they share the bytes that may be read for checksums.
    for (const std::string& path : list.paths)
      tars_.push_back(std::make_shared<io::WatchedFile>(
          path, io::WatchedFile::usual_full_checksum_bytes / std::ssize(list.paths)));
    for (std::size_t tar = 0; tar < tars_.size(); ++tar)
      for (const io::ArchiveMember& member : io::list_tar(tars_[tar]->path()))
        if (is_batch(member.name)) batches_.push_back({tar, member.bytes});
    if (batches_.empty())
      throw InputError("{} holds no batches, which are members named *.pkl", name_);
    if (list.batches > 0 && list.batches != std::ssize(batches_))
      throw InputError(
          "{} counts {} batches, but its tars hold {}; restore them, or name them in "
          "model.train_ds.tar_files",
          name_, list.batches, batches_.size());
  }

  std::string name() const override { return name_; }
  Index slots() const override { return std::ssize(batches_); }

  io::WatchedFiles files() const override { return tars_; }
  /// `load` checks the one tar that it reads.
  void require_unchanged() const override {}

  std::uint64_t fingerprint() const override {
    return fingerprint_pairs(slots(), numbers(0).count,
                             [this](Index number) { return pair(number); });
  }

  Range numbers(Index slot) const override {
    const std::scoped_lock lock(mutex_);
    return {slot * rows_apart, std::ssize(load(slot))};
  }

  bool has_batches() const override { return true; }

  SentencePair pair(Index number) const override {
    const std::scoped_lock lock(mutex_);
    return load(number / rows_apart).at(number % rows_apart);
  }

  Sample sample(Index number, std::uint64_t /*noise*/) const override {
    return format_.sample(pair(number));
  }

 private:
  struct Place {
    std::size_t tar;
    Range bytes;
  };

  /// macOS's tar adds a ._ file beside each member.
  static bool is_batch(const std::string& member) {
    return member.ends_with(".pkl") && !fs::path(member).filename().string().starts_with("._");
  }

  const std::vector<SentencePair>& load(Index slot) const {
    if (slot == loaded_slot_) return loaded_;
    const auto& [tar, bytes] = batches_[slot];
    std::vector<SentencePair> pairs;
    try {
      if (bytes.count > most_batch_bytes)
        throw InputError("it is larger than the limit of {}", readable_bytes(most_batch_bytes));
      PickledBatch batch =
          read_pickled_batch(OpenFile(tars_[tar]->path()).read(bytes.first, bytes.count));
      if (reversed_) std::swap(batch.sources, batch.targets);
      for (std::size_t row = 0; row < batch.sources.size(); ++row)
        pairs.push_back({sentence_of(batch.sources[row], format_.tokenizers.source),
                         sentence_of(batch.targets[row], format_.tokenizers.target())});
    } catch (const InputError& error) {
      tars_[tar]->require_unchanged();
      throw InputError("{}, the batch at byte {}: {}", tars_[tar]->path(), bytes.first,
                       error.what());
    }
    tars_[tar]->require_unchanged();
    loaded_slot_ = slot;
    return loaded_ = std::move(pairs);
  }

  std::string name_;
  PairFormat format_;
  bool reversed_;
  io::WatchedFiles tars_;
  std::vector<Place> batches_;
  /// Caches the last batch that was read, since its rows are requested one by one.
  mutable std::mutex mutex_;
  mutable Index loaded_slot_ = -1;
  mutable std::vector<SentencePair> loaded_;
};

}  // namespace

std::vector<std::string> expand_ranges(const std::string& pattern) {
  static const std::regex range(R"((?:[{(\[<]|_OP_)(\d{1,9})\.\.(\d{1,9})(?:[})\]>]|_CL_))");
  std::smatch match;
  if (!std::regex_search(pattern, match, range)) return {pattern};
  const Index first = std::stoll(match[1]), last = std::stoll(match[2]);
  const std::vector<std::string> endings = expand_ranges(match.suffix());
  if (last < first || (last - first + 1) * std::ssize(endings) > most_tars)
    throw InputError("model.train_ds.tar_files: {} must count upward, to at most {}", pattern,
                     counted(most_tars, "tar"));
  const Index width = match.str(1).starts_with('0') ? match.length(1) : 1;
  std::vector<std::string> paths;
  for (Index number = first; number <= last; ++number)
    for (const std::string& ending : endings)
      paths.push_back(fmt::format("{}{:0{}}{}", match.prefix().str(), number, width, ending));
  return paths;
}

std::shared_ptr<const StoredPairs> open_tarred_pairs(const TarredSet& set,
                                                     const PairFormat& format) {
  return std::make_shared<TarredPairs>(set, format);
}

}  // namespace proa::data
