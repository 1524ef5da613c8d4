#include "data/corpus/preparation.hpp"

#include <algorithm>
#include <atomic>
#include <filesystem>
#include <future>
#include <numeric>

#include "base/errors.hpp"
#include "base/progress.hpp"
#include "base/share.hpp"
#include "base/words.hpp"
#include "data/corpus/indexed_writer.hpp"

namespace proa::data {
namespace {

constexpr std::size_t bytes_per_thread = std::size_t{1} << 20U;
constexpr Index mebibyte = 1 << 20;

/// A tokenized line, as it is sent to rank 0: the number of sentences, their sizes, and their
/// tokens. A line that is left out holds only `skipped` or `blank`.
using Record = std::vector<std::int32_t>;
constexpr std::int32_t skipped = -1, blank = -2;

/// The space between two sentences goes to the second, as byte-level tokenizers expect.
io::Substrings sentences_of(std::string_view document, const io::Finder& find) {
  io::Substrings sentences;
  const char* start = document.data();
  for (const std::string_view found : find(document)) {
    const std::string_view text = trimmed(found);
    if (text.empty()) continue;
    sentences.emplace_back(start, text.data() + text.size() - start);
    start = text.data() + text.size();
  }
  return sentences;
}

Record tokenize(const std::string& document, const Preparation& job,
                const tokenizer::Tokenizer& tokenizer) {
  Record record{0};
  Tokens all;
  for (const std::string_view sentence :
       job.find_sentences ? sentences_of(document, job.find_sentences) : io::Substrings{document}) {
    const Tokens tokens = tokenizer.encode(sentence);
    if (!tokens.empty()) record.push_back(static_cast<std::int32_t>(tokens.size()));
    all.insert(all.end(), tokens.begin(), tokens.end());
  }
  if (all.empty()) return job.keeps_blanks ? Record{1, 0} : Record{blank};
  if (job.end_token >= 0) {
    ++record.back();
    all.push_back(job.end_token);
  }
  record.front() = static_cast<std::int32_t>(record.size() - 1);
  record.insert(record.end(), all.begin(), all.end());
  return record;
}

/// Tokenizes one rank's lines and returns their records. `share` starts with a heading that gives
/// the index of the file and the number of the first line.
std::string tokenize_share(const std::string& share, const Preparation& job,
                           const tokenizer::Tokenizer& tokenizer) {
  if (share.empty()) return {};
  const std::vector<std::string> lines = split(share, '\n'), heading = split(lines.front(), ' ');
  const std::size_t file = std::stoull(heading[0]);
  const Index first_number = std::stoll(heading[1]), count = std::ssize(lines) - 2;
  std::vector<Record> records(count);
  std::vector<std::string> faults(count);
  std::atomic<Index> next = 0;
  const auto work = [&] {
    for (Index i = 0; (i = next++) < count;) {
      try {
        const std::string document = job.files.document_in(lines[i + 1], file, first_number + i);
        records[i] = tokenize(document, job, tokenizer);
      } catch (const InputError& error) {
        faults[i] = error.what();
        records[i] = {skipped};
      }
    }
  };
  std::vector<std::future<void>> helpers;
  for (int thread = 1; thread < job.threads; ++thread)
    helpers.push_back(std::async(std::launch::async, work));
  work();
  for (auto& helper : helpers) helper.get();

  std::string bytes;
  for (Index i = 0; i < count; ++i) {
    if (!faults[i].empty() && !job.files.skip_bad)
      throw InputError("{}. --skip-bad leaves such lines out", faults[i]);
    bytes.append(reinterpret_cast<const char*>(records[i].data()),
                 records[i].size() * sizeof(Token));
  }
  return bytes;
}

/// Rank 0's part of the work: it reads one round ahead, and writes the results in order.
class PreparationCoordinator {
 public:
  PreparationCoordinator(const Preparation& job, const tokenizer::Tokenizer& tokenizer, int ranks,
                         std::size_t share_bytes)
      : job_(job),
        tokenizer_(tokenizer),
        ranks_(ranks),
        share_bytes_(share_bytes),
        reader_(job.files.paths),
        writer_(job.prefix, tokenizer.size()),
        progress_("MiB", 0, divide_up(reader_.total_bytes(), mebibyte)) {
    read_ahead();
  }

  /// Returns a block of lines for each rank. The first block is empty once the input has ended.
  std::vector<std::string> next_shares() {
    std::vector<std::string> shares = ahead_.get();
    progress_.update(std::min(reader_.bytes_read(), reader_.total_bytes()) / mebibyte,
                     counted(writer_.documents(), "document"));
    read_ahead();
    return shares;
  }

  void write(const std::string& bytes) {
    Record values(bytes.size() / sizeof(Token));
    std::ranges::copy(bytes, reinterpret_cast<char*>(values.data()));
    for (std::span<const std::int32_t> rest(values); !rest.empty();) {
      const std::int32_t sentences = rest.front();
      const auto sizes = rest.subspan(1, std::max(sentences, 0));
      const auto tokens =
          rest.subspan(1 + sizes.size(), std::accumulate(sizes.begin(), sizes.end(), Index{0}));
      if (sentences == skipped)
        ++skipped_;
      else if (sentences == blank)
        ++blanks_;
      else
        writer_.add_document(sizes, tokens);
      rest = rest.subspan(1 + sizes.size() + tokens.size());
    }
  }

  void finish() {
    if (skipped_ > 0) note("Skipped {}.", counted(skipped_, "bad line"));
    if (blanks_ > 0)
      note("Left out {}; one side of a translation corpus needs --keep-blank.",
           counted(blanks_, "blank line"));
    if (writer_.tokens() == 0) throw InputError("{}: no text to prepare", join(job_.files.paths));
    writer_.commit(&tokenizer_.files());
    note("Wrote {0}.bin and {0}.idx: {1}, {2}.", job_.prefix,
         counted(writer_.documents(), "document"), counted(writer_.tokens(), "token"));
  }

 private:
  void read_ahead() {
    ahead_ = std::async(std::launch::async, [this] {
      std::vector<std::string> shares(ranks_);
      for (std::string& share : shares)
        if (const auto block = reader_.next(share_bytes_))
          share = fmt::format("{} {}\n{}", block->file, block->first_number, block->lines);
      return shares;
    });
  }

  const Preparation& job_;
  const tokenizer::Tokenizer& tokenizer_;
  int ranks_;
  std::size_t share_bytes_;
  io::BlockReader reader_;
  IndexedWriter writer_;
  Progress progress_;
  Index skipped_ = 0, blanks_ = 0;
  std::future<std::vector<std::string>> ahead_;
};

}  // namespace

void prepare_corpus(const Preparation& job, const tokenizer::Tokenizer& tokenizer,
                    const parallel::Communicator& world) {
  const std::size_t share_bytes =
      bytes_per_thread * std::min(static_cast<int>(world.max(job.threads)), 64);
  std::optional<PreparationCoordinator> coordinator;
  world.on_first_rank([&] {
    std::error_code reported_by_the_writer;
    std::filesystem::create_directories(std::filesystem::path(job.prefix).parent_path(),
                                        reported_by_the_writer);
    coordinator.emplace(job, tokenizer, world.size(), share_bytes);
  });
  while (true) {
    std::vector<std::string> shares;
    world.on_first_rank([&] { shares = coordinator->next_shares(); });
    const std::string share = world.scatter(std::move(shares));
    if (world.max(static_cast<double>(share.size())) == 0) break;
    std::string records;
    world.agree([&] { records = tokenize_share(share, job, tokenizer); });
    const std::vector<std::string> results = world.gather(std::move(records));
    world.on_first_rank([&] {
      for (const std::string& result : results) coordinator->write(result);
    });
  }
  world.on_first_rank([&] { coordinator->finish(); });
}

}  // namespace proa::data
