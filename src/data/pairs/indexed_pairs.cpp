#include "base/errors.hpp"
#include "base/words.hpp"
#include "data/corpus/indexed_writer.hpp"
#include "data/corpus/token_source.hpp"
#include "data/pairs/stored_pairs.hpp"

namespace proa::data {
namespace {

std::shared_ptr<const TokenSource> open_side(const std::string& prefix,
                                             const tokenizer::Tokenizer& tokenizer) {
  require_prepared_with(prefix, tokenizer.files().fingerprint());
  return open_indexed(prefix);
}

Tokens item(const TokenSource& side, Index number, const tokenizer::Tokenizer& tokenizer) {
  const Index first = side.first_token(number);
  Tokens tokens = side.tokens({first, side.first_token(number + 1) - first}, tokenizer.size());
  if (!tokens.empty() && tokens.back() == tokenizer.special().eos)
    tokens.pop_back();  // the eos that `proa prepare --append-eod` added
  return tokens;
}

class IndexedPairs : public StoredPairs {
 public:
  IndexedPairs(const std::string& source, const std::string& target, PairFormat format)
      : format_(std::move(format)),
        source_(open_side(source, format_.tokenizers.source)),
        target_(open_side(target, format_.tokenizers.target())) {
    if (source_->sentences() != target_->sentences())
      throw InputError(
          "{} has {} but {} has {}; prepare both with --keep-blank, so that their lines stay "
          "aligned",
          source, counted(source_->sentences(), "item"), target, with_commas(target_->sentences()));
    if (source_->sentences() == 0) throw InputError("{} holds no text", source);
  }

  std::string name() const override { return source_->name(); }
  Index slots() const override { return source_->sentences(); }

  io::WatchedFiles files() const override {
    io::WatchedFiles both = source_->files();
    for (const auto& file : target_->files()) both.push_back(file);
    return both;
  }

  std::uint64_t fingerprint() const override {
    return fingerprint_pairs(slots(), slots(), [this](Index number) { return pair(number); });
  }

  Index rough_size(Index number) const override {
    return source_->first_token(number + 1) - source_->first_token(number);
  }

  bool has_batches() const override { return false; }

  SentencePair pair(Index number) const override {
    return {item(*source_, number, format_.tokenizers.source),
            item(*target_, number, format_.tokenizers.target())};
  }

  Sample sample(Index number, std::uint64_t /*noise*/) const override {
    return format_.sample(pair(number));
  }

 private:
  PairFormat format_;
  std::shared_ptr<const TokenSource> source_, target_;
};

}  // namespace

std::shared_ptr<const StoredPairs> open_indexed_pairs(const std::string& source_prefix,
                                                      const std::string& target_prefix,
                                                      const PairFormat& format) {
  return std::make_shared<IndexedPairs>(source_prefix, target_prefix, format);
}

}  // namespace proa::data
