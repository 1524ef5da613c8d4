// Keeps tokenized pairs on disk, so that the next launch need not tokenize them again.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>

#include "data/corpus/indexed_writer.hpp"
#include "data/corpus/token_source.hpp"
#include "data/pairs/pair_selector.hpp"

namespace proa::data {

/// Each pair is a document of two sentences.
struct PairTokens {
  std::shared_ptr<const TokenSource> tokens;
  PairSummary summary;
};

/// Names the entry by a hash of the files' contents and of every setting that decides what is in
/// it. `reading` holds the settings with which the files are read.
std::string cache_entry_name(const io::WatchedFiles& files, const std::string& reading,
                             const PairRecipe& recipe);

/// Returns nothing if the entry is absent or damaged.
std::optional<PairTokens> read_cache_entry(const std::filesystem::path& entry);

/// Builds an entry in a folder of its own, which `publish` renames. So jobs that share a cache need
/// no lock, and an entry that has its name is whole.
class CacheEntryWriter {
 public:
  CacheEntryWriter(std::filesystem::path entry, Index vocabulary);
  CacheEntryWriter(const CacheEntryWriter&) = delete;
  CacheEntryWriter& operator=(const CacheEntryWriter&) = delete;
  ~CacheEntryWriter();

  PairSelector::Store store();
  /// If another job has published the same entry meanwhile, that one stays.
  void publish(const PairSummary& summary);

 private:
  std::filesystem::path entry_, partial_;
  std::optional<IndexedWriter> tokens_;
};

}  // namespace proa::data
