#include <array>

#include "base/errors.hpp"
#include "data/corpus/tokens_in_memory.hpp"
#include "io/records/documents.hpp"

namespace proa::data {

std::shared_ptr<const TokenSource> open_text(const std::string& path, Index header_lines,
                                             const tokenizer::Tokenizer& tokenizer,
                                             tokenizer::TextLoss& loss) {
  const auto corpus = std::make_shared<TokensInMemory>(
      path, io::WatchedFiles{std::make_shared<io::WatchedFile>(path)});
  const io::RecordQuery query = io::DocumentFiles{{path}}.query_for(0);
  const std::unique_ptr<io::RecordReader> reader = io::open_records(path, query);
  const tokenizer::TextLossMeter meter(tokenizer);
  while (std::optional<io::Record> record = reader->next()) {
    if (record->line <= header_lines) continue;
    if (record->fault != io::Record::Fault::none)
      throw InputError("{}", record->describe_fault(path));
    const std::string text = io::take_document(*record, 0, query);
    const Tokens tokens = tokenizer.encode(text);
    loss += meter.measure(text, tokens);
    if (!tokens.empty())
      corpus->add_document(std::array{static_cast<std::int32_t>(tokens.size())}, tokens);
  }
  return corpus;
}

}  // namespace proa::data
