#include "data/corpus/preparation.hpp"

#include <filesystem>

#include "base/errors.hpp"
#include "base/progress.hpp"
#include "base/words.hpp"
#include "data/corpus/indexed_writer.hpp"
#include "tokenizer/text_loss.hpp"

namespace proa::data {
namespace {

struct DocumentRecord {
  std::size_t file = 0;
  io::Record record;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(file, record);
  }
};

struct TokenizedDocument {
  /// The message for a bad record, which has no tokens.
  std::string fault;
  /// The length of each sentence in `tokens`.
  std::vector<std::int32_t> sizes;
  Tokens tokens;
  tokenizer::TextLoss loss;
  bool was_list = false;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(fault, sizes, tokens, loss, was_list);
  }
};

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

class DocumentTokenizer {
 public:
  DocumentTokenizer(const Preparation& job, const tokenizer::Tokenizer& tokenizer)
      : job_(job), tokenizer_(tokenizer), meter_(tokenizer) {
    for (std::size_t file = 0; file < job.files.paths.size(); ++file)
      queries_.push_back(job.files.query_for(file));
  }

  TokenizedDocument operator()(DocumentRecord item) const {
    io::Record& record = item.record;
    io::parse_json_line(record, queries_[item.file]);
    if (record.fault != io::Record::Fault::none)
      return {.fault = record.describe_fault(job_.files.paths[item.file])};
    TokenizedDocument document{.was_list = !record.is_padding && record.fields[0].size() > 1};
    const std::string text = io::take_document(record, 0, queries_[item.file]);
    for (const std::string_view sentence :
         job_.find_sentences ? sentences_of(text, job_.find_sentences) : io::Substrings{text}) {
      Tokens tokens = tokenizer_.encode(sentence);
      if (!tokens.empty()) document.sizes.push_back(static_cast<std::int32_t>(tokens.size()));
      if (document.tokens.empty())
        document.tokens = std::move(tokens);
      else
        document.tokens.insert(document.tokens.end(), tokens.begin(), tokens.end());
    }
    document.loss = meter_.measure(text, document.tokens);
    if (!document.tokens.empty() && job_.end_token >= 0) {
      ++document.sizes.back();
      document.tokens.push_back(job_.end_token);
    }
    return document;
  }

 private:
  const Preparation& job_;
  const tokenizer::Tokenizer& tokenizer_;
  tokenizer::TextLossMeter meter_;
  std::vector<io::RecordQuery> queries_;
};

/// Writes the corpus on rank 0, and keeps the account of its text.
class CorpusWriter {
 public:
  CorpusWriter(const Preparation& job, const tokenizer::Tokenizer& tokenizer)
      : job_(job), tokenizer_(tokenizer), writer_(job.prefix, tokenizer.size()) {}

  Index documents() const { return writer_.documents(); }

  void add(TokenizedDocument document) {
    ++read_;
    lists_ += document.was_list ? 1 : 0;
    loss_ += document.loss;
    if (!document.fault.empty()) {
      if (!job_.files.skip_bad)
        throw InputError("{}. --skip-bad leaves such lines out", document.fault);
      if (skipped_++ == 0) first_fault_ = document.fault;
    } else if (document.tokens.empty() && !job_.keeps_blanks) {
      ++blanks_;
    } else {
      if (document.tokens.empty()) document.sizes = {0};
      writer_.add_document(document.sizes, document.tokens);
    }
  }

  void finish() {
    note("Read {}, of which {} dropped and none cut.", counted(read_, "record"),
         skipped_ + blanks_ == 0 ? "none" : with_commas(skipped_ + blanks_));
    if (skipped_ > 0)
      note("Skipped {}. The first is {}", counted(skipped_, "bad line"), first_fault_);
    if (blanks_ > 0)
      note("Left out {}; one side of a translation corpus needs --keep-blank.",
           counted(blanks_, "blank line"));
    if (lists_ > 0)
      note("Joined {} with spaces. If they are references, take the first with --json-key KEY.0",
           counted(lists_, "list"));
    if (writer_.tokens() == 0) throw InputError("{}: no text to prepare", join(job_.files.paths));
    note("{}", join(loss_.describe("Text"), "\n"));
    loss_.warn_if_large(join_first(job_.files.paths, 3));
    writer_.commit(&tokenizer_.files());
    note("Wrote {0}.bin and {0}.idx: {1}, {2}.", job_.prefix,
         counted(writer_.documents(), "document"), counted(writer_.tokens(), "token"));
  }

 private:
  const Preparation& job_;
  const tokenizer::Tokenizer& tokenizer_;
  IndexedWriter writer_;
  Index read_ = 0, skipped_ = 0, blanks_ = 0, lists_ = 0;
  std::string first_fault_;
  tokenizer::TextLoss loss_;
};

}  // namespace

void prepare_corpus(const Preparation& job, const tokenizer::Tokenizer& tokenizer,
                    const parallel::Workers& workers) {
  std::optional<io::DocumentReader> reader;
  std::optional<CorpusWriter> writer;
  std::optional<Progress> progress;
  workers.ranks.on_first_rank([&] {
    std::error_code reported_by_the_writer;
    std::filesystem::create_directories(std::filesystem::path(job.prefix).parent_path(),
                                        reported_by_the_writer);
    reader.emplace(job.files);
    writer.emplace(job, tokenizer);
    progress.emplace("MiB", 0, divide_up(reader->total_bytes(), mebibyte));
  });

  const DocumentTokenizer tokenize(job, tokenizer);
  parallel::SharedMap<DocumentRecord, TokenizedDocument> map;
  map.read = [&]() -> std::optional<DocumentRecord> {
    std::optional<io::Record> record = reader->next_unparsed();
    if (!record) return std::nullopt;
    return DocumentRecord{reader->file(), *std::move(record)};
  };
  map.weigh = [](const DocumentRecord& item) { return item.record.bytes(); };
  map.transform = std::cref(tokenize);
  map.write = [&](TokenizedDocument document) { writer->add(std::move(document)); };
  map.report_progress = [&] {
    progress->update(reader->bytes_read() / mebibyte, counted(writer->documents(), "document"));
  };
  map.run(workers);
  workers.ranks.on_first_rank([&] { writer->finish(); });
}

}  // namespace proa::data
