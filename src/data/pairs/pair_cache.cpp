#include "data/pairs/pair_cache.hpp"

#include <chrono>
#include <nlohmann/json.hpp>
#include <random>

#include "base/errors.hpp"
#include "base/mapped_file.hpp"
#include "kernels/runtime/hash.hpp"

namespace proa::tokenizer {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TextLoss, tokens, unknown_tokens, unknown, changed)
}  // namespace proa::tokenizer

namespace proa::data {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TextAccount, read, dropped, cut, cut_sources, cut_targets, blank,
                                   sources, targets)

namespace {

using Path = std::filesystem::path;

/// Raise this when the same files and settings would give another entry.
constexpr int cache_version = 1;

std::string describe_tokenizer(const tokenizer::Tokenizer& tokenizer) {
  const tokenizer::SpecialTokens& special = tokenizer.special();
  return nlohmann::json{tokenizer.files().fingerprint(), tokenizer.size(), special.sentinels,
                        special.modes, special.mask}
      .dump();
}

std::string describe_recipe(const PairRecipe& recipe) {
  const PairFormat& format = recipe.format;
  // Naming every member makes the compiler point here when one is added.
  const auto& [clean, shortest, most_difference, most_ratio] = recipe.nemo_cleaning;
  const auto& [malformed, encoding, blank, identical, duplicates, overlap, least, most, ratio] =
      recipe.cleaning;
  std::uint64_t validation = 0;
  for (const std::uint64_t hash : recipe.validation_texts) validation += hash;
  const nlohmann::json settings{
      {"tokenizers",
       {describe_tokenizer(format.tokenizers.source),
        describe_tokenizer(format.tokenizers.target()), recipe.names_sentinels}},
      {"lengths",
       {format.longest, format.max_source_tokens(), format.max_target_tokens, recipe.overlong,
        recipe.batch_tokens}},
      {"clean", {clean, shortest, most_difference, most_ratio}},
      {"drops", {malformed, encoding, blank, identical, duplicates, overlap, validation}},
      {"limits", {least.value_or(-1), most.value_or(-1), ratio.value_or(-1)}}};
  return settings.dump();
}

std::vector<std::uint64_t> checksums_of_parts(const Path& entry) {
  std::vector<std::uint64_t> checksums;
  for (const char* name : {"tokens.bin", "tokens.idx", "batches.bin"})
    checksums.push_back(io::WatchedFile(entry / name).checksum());
  return checksums;
}

/// Removes what killed jobs left behind. A job that is alive writes to its folder all the time.
void remove_abandoned_entries(const Path& folder) {
  const auto long_ago = std::filesystem::file_time_type::clock::now() - std::chrono::hours(24);
  std::error_code ignored;
  for (const Path& path :
       std::vector<Path>(std::filesystem::directory_iterator(folder, ignored), {})) {
    if (!path.filename().string().starts_with("pairs-") || path.extension() != ".partial") continue;
    bool is_abandoned = std::filesystem::last_write_time(path, ignored) < long_ago;
    for (const auto& file : std::filesystem::directory_iterator(path, ignored))
      is_abandoned = is_abandoned && file.last_write_time(ignored) < long_ago;
    if (is_abandoned) std::filesystem::remove_all(path, ignored);
  }
}

}  // namespace

std::string cache_entry_name(const io::WatchedFiles& files, const std::string& reading,
                             const PairRecipe& recipe) {
  std::uint64_t key = derive(derive(cache_version, reading), describe_recipe(recipe));
  for (const auto& file : files) {
    key = derive(key, file->checksum());
    // Only a few blocks of a large file are checksummed.
    if (!file->checksum_is_complete()) key = derive(key, file->modified());
  }
  return fmt::format("pairs-{:016x}", key);
}

std::optional<PairTokens> read_cache_entry(const Path& entry) {
  try {
    const auto stored = nlohmann::json::parse(read_if_present(entry / "summary.json"));
    if (stored.at("checksums") != checksums_of_parts(entry)) return std::nullopt;
    PairSummary summary{.account = stored.at("account"),
                        .fingerprint = stored.at("fingerprint"),
                        .text_checksums = stored.at("text_checksums")};
    const MappedFile batches(entry / "batches.bin");
    constexpr Index bytes = sizeof(Index);
    const Index pairs = batches.size() > bytes ? summary.account.kept() : 0;
    if (pairs < 0 || pairs >= batches.size() / bytes) return std::nullopt;
    summary.batches = {
        .pairs = batches.values_at<Index>(0, pairs),
        .starts = batches.values_at<Index>(pairs * bytes, batches.size() / bytes - pairs)};
    const auto tokens = open_indexed(entry / "tokens");
    if (tokens->documents() != summary.account.kept()) return std::nullopt;
    return PairTokens{tokens, std::move(summary)};
  } catch (const nlohmann::json::exception&) {
    return std::nullopt;
  } catch (const InputError&) {
    return std::nullopt;
  }
}

CacheEntryWriter::CacheEntryWriter(Path entry, Index vocabulary)
    : entry_(std::move(entry)),
      partial_(fmt::format("{}.{:08x}.partial", entry_.string(), std::random_device()())) {
  remove_abandoned_entries(entry_.parent_path());
  std::error_code error;
  if (!std::filesystem::create_directories(partial_, error))
    throw InputError(
        "cannot keep tokenized text in {}: {}; name another folder in exp_manager.data_cache_dir",
        entry_.parent_path().string(), error.message());
  tokens_.emplace(partial_ / "tokens", vocabulary);
}

CacheEntryWriter::~CacheEntryWriter() {
  tokens_.reset();
  std::error_code ignored;
  std::filesystem::remove_all(partial_, ignored);
}

PairSelector::Store CacheEntryWriter::store() {
  return [this](std::span<const std::int32_t> sizes, std::span<const Token> tokens) {
    tokens_->add_document(sizes, tokens);
  };
}

void CacheEntryWriter::publish(const PairSummary& summary) {
  tokens_->commit();
  tokens_.reset();
  NewFile batches(partial_ / "batches.bin");
  for (const std::vector<Index>* array : {&summary.batches.pairs, &summary.batches.starts})
    batches.write({reinterpret_cast<const char*>(array->data()), array->size() * sizeof(Index)});
  batches.commit();
  const nlohmann::json stored{{"account", summary.account},
                              {"fingerprint", summary.fingerprint},
                              {"text_checksums", summary.text_checksums},
                              {"checksums", checksums_of_parts(partial_)}};
  write_file(partial_ / "summary.json", stored.dump(2) + '\n');

  std::error_code error;
  std::filesystem::rename(partial_, entry_, error);
  if (!error || read_cache_entry(entry_)) return;
  std::filesystem::remove_all(entry_, error);  // it is damaged
  std::filesystem::rename(partial_, entry_, error);
  if (error && !read_cache_entry(entry_))
    throw Failure("cannot write {}: {}", entry_.string(), error.message());
}

}  // namespace proa::data
