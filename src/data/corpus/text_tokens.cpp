#include "data/corpus/token_source.hpp"
#include "io/documents.hpp"

namespace proa::data {
namespace {

class TextTokens : public TokenSource {
 public:
  TextTokens(std::string path, Index header_lines, const tokenizer::Tokenizer& tokenizer)
      : path_(std::move(path)), file_(std::make_shared<io::WatchedFile>(path_)) {
    const io::DocumentFiles input{{path_}};
    io::LineReader reader(path_);
    for (std::string line; reader.next(line);) {
      if (reader.line_number() <= header_lines) continue;
      const Tokens tokens = tokenizer.encode(input.document_in(line, 0, reader.line_number()));
      tokens_.insert(tokens_.end(), tokens.begin(), tokens.end());
      if (!tokens.empty()) starts_.push_back(std::ssize(tokens_));
    }
  }

  const std::string& name() const override { return path_; }
  io::WatchedFiles files() const override { return {file_}; }
  Index documents() const override { return std::ssize(starts_) - 1; }
  Index first_sentence(Index document) const override { return document; }
  Index first_token(Index sentence) const override { return starts_[sentence]; }
  Tokens tokens(Range range, Index /*vocabulary*/) const override {
    return {tokens_.begin() + range.first, tokens_.begin() + range.end()};
  }

 private:
  std::string path_;
  std::shared_ptr<const io::WatchedFile> file_;
  Tokens tokens_;
  std::vector<Index> starts_{0};
};

}  // namespace

std::shared_ptr<const TokenSource> open_text(const std::string& path, Index header_lines,
                                             const tokenizer::Tokenizer& tokenizer) {
  return std::make_shared<TextTokens>(path, header_lines, tokenizer);
}

}  // namespace proa::data
