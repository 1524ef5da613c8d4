#include "data/pairs/pair_loading.hpp"

#include <algorithm>

#include "base/console.hpp"
#include "base/files.hpp"
#include "base/progress.hpp"
#include "base/words.hpp"
#include "data/corpus/tokens_in_memory.hpp"

namespace proa::data {
namespace {

using WritableWatches = std::vector<std::shared_ptr<io::WatchedFile>>;

/// Collective. Passes a whole corpus through a selector. Only rank 0's store is used, and only it
/// gets the summary.
using Selection = std::function<PairSummary(const parallel::Workers&, const PairSelector::Store&)>;

WritableWatches watch_files(const PairInput& input) {
  WritableWatches files;
  for (const std::string& path : input.paths)
    files.push_back(std::make_shared<io::WatchedFile>(path));
  return files;
}

PairSelector::Store store_in(TokensInMemory& memory) {
  return [&memory](std::span<const std::int32_t> sizes, std::span<const Token> tokens) {
    memory.add_document(sizes, tokens);
  };
}

PairSummary select_from_text(const PairInput& input, const PairRecipe& recipe,
                             const parallel::Workers& workers, const PairSelector::Store& store) {
  const PairExaminer examiner(recipe, input.prefix);
  std::optional<PairSelector> selector;
  std::optional<PairReader> reader;
  std::optional<Progress> progress;
  workers.ranks.on_first_rank([&] {
    selector.emplace(recipe, examiner.prefix_tokens(), store);
    reader.emplace(input);
    progress.emplace("tokenizing MiB", 0, divide_up(reader->total_bytes(), mebibyte));
  });

  parallel::SharedMap<io::Record, ExaminedPair> map;
  map.read = [&] { return reader->next(); };
  map.weigh = &io::Record::bytes;
  map.transform = [&](io::Record record) {
    return examiner.examine(to_text_pair(std::move(record), input));
  };
  map.write = [&](ExaminedPair pair) { selector->add(std::move(pair)); };
  map.report_progress = [&] {
    progress->update(reader->bytes_read() / mebibyte, counted(selector->pairs_read(), "pair"));
  };
  map.run(workers);

  PairSummary summary;
  workers.ranks.on_first_rank([&] {
    summary = selector->finish(input.name());
    summary.text_checksums = reader->text_checksums();
  });
  return summary;
}

PairSummary select_from_stored(const StoredPairs& stored, const PairRecipe& recipe,
                               const parallel::Workers& workers, const PairSelector::Store& store) {
  const PairExaminer examiner(recipe, "");
  PairSelector selector(recipe, 0, store);
  Progress progress(stored.has_batches() ? "cleaning batch" : "cleaning pair", 0, stored.slots());
  Index next_slot = 0;

  // Every rank has the corpus open, so only the slots' numbers travel.
  parallel::SharedMap<Index, std::vector<ExaminedPair>> map;
  map.read = [&] { return next_slot < stored.slots() ? std::optional(next_slot++) : std::nullopt; };
  map.weigh = [&](Index /*slot*/) -> std::size_t {
    return stored.has_batches() ? 1U << 16U : 1U << 8U;
  };
  map.transform = [&](Index slot) {
    std::vector<ExaminedPair> pairs;
    const Range numbers = stored.numbers(slot);
    for (Index number = numbers.first; number < numbers.end(); ++number)
      pairs.push_back(examiner.examine(stored.pair(number)));
    return pairs;
  };
  map.write = [&](std::vector<ExaminedPair> pairs) {
    for (ExaminedPair& pair : pairs) selector.add(std::move(pair));
    if (stored.has_batches()) selector.end_batch();
  };
  map.report_progress = [&] { progress.update(next_slot); };
  // A tarred corpus holds one batch at a time, which threads would take from each other.
  map.run({workers.ranks, stored.has_batches() ? 1 : workers.threads});

  PairSummary summary;
  workers.ranks.on_first_rank([&] { summary = selector.finish(stored.name()); });
  return summary;
}

/// A corpus, as the cache sees it.
struct CacheRequest {
  std::string name;
  io::WatchedFiles files;
  /// The settings with which the files are read.
  std::string reading;
  Selection select;
};

/// Returns the path of the corpus's entry, or an empty string if it is not to be cached.
std::string entry_path(const PairLoader& loader, const CacheRequest& corpus,
                       const PairRecipe& recipe) {
  std::int64_t bytes = 0;
  for (const auto& file : corpus.files) {
    const std::int64_t size = size_if_regular(file->path());
    if (size == 0) return {};  // a pipe may bring other text each time
    bytes += size;
  }
  if (loader.cache_folder.empty() || bytes < loader.least_cached_bytes) return {};
  return std::filesystem::path(loader.cache_folder) /
         cache_entry_name(corpus.files, corpus.reading, recipe);
}

/// Collective.
void write_entry(const std::string& entry, const PairLoader& loader, const CacheRequest& corpus,
                 const PairRecipe& recipe) {
  const parallel::Communicator& ranks = loader.workers.ranks;
  const tokenizer::Tokenizers& tokenizers = recipe.format.tokenizers;
  const Stopwatch clock;
  std::optional<CacheEntryWriter> writer;
  ranks.on_first_rank([&] {
    writer.emplace(entry, std::max(tokenizers.source.size(), tokenizers.target().size()));
  });
  const PairSummary summary = corpus.select(loader.workers, writer ? writer->store() : nullptr);
  ranks.on_first_rank([&] {
    for (const auto& file : corpus.files) file->require_unchanged();
    writer->publish(summary);
  });
  note("Tokenized {} of {} in {}, and kept them in {}", counted(summary.account.read, "pair"),
       corpus.name, readable_seconds(clock.seconds()), entry);
}

/// Collective.
PairTokens load_through_cache(const PairLoader& loader, const CacheRequest& corpus,
                              const PairRecipe& recipe) {
  const parallel::Communicator& ranks = loader.workers.ranks;
  std::string entry;
  std::optional<PairTokens> pairs;
  // Only rank 0 may look for an entry that does not exist yet, since other hosts would remember
  // over NFS that it was missing.
  ranks.on_first_rank([&] {
    entry = entry_path(loader, corpus, recipe);
    if (!entry.empty()) pairs = read_cache_entry(entry);
    if (!pairs && !loader.may_write) entry.clear();
  });
  ranks.broadcast(entry);
  if (!entry.empty() && ranks.max(pairs ? 1 : 0) == 0) write_entry(entry, loader, corpus, recipe);

  ranks.agree([&] {
    if (!pairs && !entry.empty()) pairs = read_cache_entry(entry);
  });
  if (!entry.empty() && ranks.max(pairs ? 0 : 1) > 0)
    note(
        "Warning: some ranks cannot read {}, so each of them tokenizes the whole corpus into its "
        "memory. Set exp_manager.data_cache_dir to a folder that all nodes share.",
        entry);
  ranks.agree([&] {
    if (pairs) return;
    const auto memory = std::make_shared<TokensInMemory>(corpus.name);
    pairs = {memory, corpus.select({.threads = loader.workers.threads}, store_in(*memory))};
  });
  return std::move(pairs).value();
}

std::string describe_reading(const PairInput& input) {
  const io::Dialect& dialect = input.query.dialect;
  const bool has_records = !input.query.fields.empty();
  std::string text = fmt::format(
      "{} {} {} {} {:?}", static_cast<int>(dialect.format), static_cast<int>(dialect.quotes),
      dialect.has_header ? static_cast<int>(*dialect.has_header) : -1,
      has_records ? static_cast<int>(io::format_by_extension(input.name())) : -1, input.prefix);
  for (const std::string& field : input.query.fields) text += fmt::format(" {:?}", field);
  return text;
}

}  // namespace

std::shared_ptr<const TokenizedPairs> PairLoader::load(const PairInput& input,
                                                       const PairRecipe& recipe) const {
  WritableWatches watches;
  std::optional<PairAugmenter> augmenter;
  workers.ranks.agree([&] {
    watches = watch_files(input);
    if (recipe.augmentation.is_on())
      augmenter.emplace(recipe.augmentation, recipe.format, input.prefix);
  });
  const CacheRequest corpus{
      .name = input.name(),
      .files = {watches.begin(), watches.end()},
      .reading = describe_reading(input),
      .select = [&](const parallel::Workers& sharing, const PairSelector::Store& store) {
        return select_from_text(input, recipe, sharing, store);
      }};
  PairTokens pairs = load_through_cache(*this, corpus, recipe);
  const std::vector<std::uint64_t>& checksums = pairs.summary.text_checksums;
  for (std::size_t file = 0; file < std::min(checksums.size(), watches.size()); ++file)
    watches[file]->set_text_checksum(checksums[file]);
  return std::make_shared<TokenizedPairs>(corpus.name, corpus.files, recipe.format,
                                          std::move(pairs), std::move(augmenter));
}

std::shared_ptr<const TokenizedPairs> PairLoader::clean(const StoredPairs& stored,
                                                        const PairRecipe& recipe) const {
  // The fingerprint tells the two directions of a tarred corpus apart.
  CacheRequest corpus{
      .name = stored.name(),
      .files = stored.files(),
      .select = [&](const parallel::Workers& sharing, const PairSelector::Store& store) {
        return select_from_stored(stored, recipe, sharing, store);
      }};
  workers.ranks.agree([&] { corpus.reading = fmt::format("stored {}", stored.fingerprint()); });
  return std::make_shared<TokenizedPairs>(corpus.name, corpus.files, recipe.format,
                                          load_through_cache(*this, corpus, recipe));
}

HeldOutText::HeldOutText(PairInput from) : input(std::move(from)) {
  require_readable_files(input);
  std::ranges::copy(watch_files(input), std::back_inserter(files));
  warn_of_misreading(input);
  pairs = read_text_pairs(input);
}

HeldOutPairs tokenize_held_out(const HeldOutText& text, const PairRecipe& recipe) {
  const auto memory = std::make_shared<TokensInMemory>(text.input.name());
  const PairExaminer examiner(recipe, text.input.prefix);
  PairSelector selector(recipe, examiner.prefix_tokens(), store_in(*memory));
  HeldOutPairs result;
  for (Index index = 0; index < std::ssize(text.pairs); ++index)
    if (selector.add(examiner.examine(text.pairs[index]))) result.kept.push_back(index);
  result.corpus =
      std::make_shared<TokenizedPairs>(text.input.name(), text.files, recipe.format,
                                       PairTokens{memory, selector.finish(text.input.name())});
  return result;
}

}  // namespace proa::data
