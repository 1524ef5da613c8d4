#include <algorithm>
#include <filesystem>

#include "base/errors.hpp"
#include "base/files.hpp"
#include "base/mapped_file.hpp"
#include "data/corpus/index_format.hpp"
#include "data/corpus/token_source.hpp"

namespace proa::data {
namespace {

using namespace index_format;

constexpr std::string_view legacy_magic{"TNTIDX\0\0", 8};
constexpr Index legacy_header_bytes = 56;
constexpr Index small_file_bytes = Index{16} << 20;

std::string checked_prefix(const std::string& prefix) {
  std::error_code unreadable;
  if (std::filesystem::exists(prefix + ".idx", unreadable) || unreadable) return prefix;
  const char* advice =
      std::filesystem::is_regular_file(prefix, unreadable)
          ? "for raw text, set model.data.data_impl=text_mmap or run `proa prepare`"
          : "`proa prepare` makes a corpus from text";
  if (prefix.ends_with(".bin") || prefix.ends_with(".idx"))
    advice = "name the corpus without its extension";
  throw InputError("cannot read {}.idx: no such file; {}", prefix, advice);
}

class IndexedFile : public TokenSource {
 public:
  explicit IndexedFile(const std::string& prefix)
      : prefix_(checked_prefix(prefix)),
        files_{std::make_shared<io::WatchedFile>(prefix + ".idx"),
               std::make_shared<io::WatchedFile>(prefix + ".bin")},
        index_(prefix + ".idx"),
        data_(prefix + ".bin"),
        legacy_(index_.bytes().starts_with(legacy_magic)) {
    for (const MappedFile* file : {&index_, &data_})
      if (file->size() > small_file_bytes) file->expect_random_access();
    if (index_.size() < (legacy_ ? legacy_header_bytes : header_bytes) ||
        (!legacy_ && !index_.bytes().starts_with(magic)))
      throw InputError("{}.idx is not a Megatron index; `proa prepare` makes one", prefix_);
    read_header();
    if (word(bounds_, 0) != 0 || word(bounds_, documents_) != sentences_)
      damaged("its documents do not cover its sentences, as after NeMo merges two corpora");
    if (const Index expected = byte_offset(sentences_); expected != data_.size())
      throw InputError(
          "{0}.bin has {1} bytes, but {0}.idx describes {2}; one of them is truncated, "
          "or they are not a pair",
          prefix_, data_.size(), expected);
    check_order(sentences_, [&](Index sentence) { return byte_offset(sentence); });
    check_order(documents_, [&](Index document) { return bound(document); });
  }

  const std::string& name() const override { return prefix_; }
  io::WatchedFiles files() const override { return files_; }
  Index documents() const override { return documents_; }
  Index first_sentence(Index document) const override { return bound(document); }
  Index first_token(Index sentence) const override { return byte_offset(sentence) / token_bytes_; }

  Tokens tokens(Range range, Index vocabulary) const override {
    if (range.count < 0 || range.count > data_.size()) damaged("its documents are out of order");
    switch (type_code_) {
      case u16: return tokens_stored_as<std::uint16_t>(range, vocabulary);
      case i32: return tokens_stored_as<std::int32_t>(range, vocabulary);
      case i16: return tokens_stored_as<std::int16_t>(range, vocabulary);
      case u8: return tokens_stored_as<std::uint8_t>(range, vocabulary);
      case i8: return tokens_stored_as<std::int8_t>(range, vocabulary);
      default: return tokens_stored_as<std::int64_t>(range, vocabulary);
    }
  }

 private:
  [[noreturn]] void damaged(const std::string& fault) const {
    throw InputError("{}.idx is damaged: {}; prepare the corpus again", prefix_, fault);
  }

  Index word(Index array, Index item) const { return index_.at<Index>(array + 8 * item); }

  /// Reads a count from the header. A valid count cannot exceed the size of the file.
  Index count_at(Index offset) const {
    const auto count = index_.at<Index>(offset);
    if (count < 0 || count > index_.size()) damaged("it is shorter than its header says");
    return count;
  }

  void read_header() {
    if (const auto version = index_.at<Index>(legacy_ ? 8 : 9); version != 1)
      damaged(fmt::format("its version is {}, not 1", version));
    type_code_ = index_.at<std::uint8_t>(legacy_ ? 16 : 17);
    token_bytes_ = type_code_ < std::ssize(bytes_by_code) ? bytes_by_code.at(type_code_) : 0;
    if (token_bytes_ == 0) damaged(fmt::format("type code {} is not one of token ids", type_code_));
    sentences_ = count_at(legacy_ ? 32 : 18);
    documents_ = count_at(legacy_ ? 48 : 26) - 1;
    offsets_ = legacy_ ? legacy_header_bytes + 8 * (sentences_ + 1) : header_bytes + 4 * sentences_;
    bounds_ = offsets_ + 8 * (legacy_ ? sentences_ + 1 + count_at(40) : sentences_);
    if (documents_ < 0 || bounds_ + 8 * (documents_ + 1) > index_.size())
      damaged("it is shorter than its header says");
  }

  template <class Start>
  void check_order(Index count, const Start& start) const {
    const Index step = count <= Index{1} << 17 ? 1 : count / 64;
    for (Index item = step; item <= count; item += step)
      if (start(item) < start(item - step))
        damaged(fmt::format("it runs backward before entry {}", item));
  }

  Index bound(Index document) const {
    const Index sentence = word(bounds_, document);
    if (sentence < 0 || sentence > sentences_)
      damaged(
          fmt::format("document {} starts at sentence {} of {}", document, sentence, sentences_));
    return sentence;
  }

  Index byte_offset(Index sentence) const {
    const auto recorded = [&](Index which) {
      const Index offset = word(offsets_, which);
      if (offset < 0 || offset >= Index{1} << 59)
        damaged(fmt::format("sentence {} has the offset {}", which, offset));
      return offset;
    };
    if (!legacy_ && sentence == 0) return 0;
    // The legacy layout also records the final offset, and counts tokens rather than bytes.
    const Index offset =
        legacy_ ? recorded(sentence) * token_bytes_
                : recorded(sentence - 1) +
                      index_.at<std::int32_t>(header_bytes + 4 * (sentence - 1)) * token_bytes_;
    if (sentence < sentences_ &&
        (offset > data_.size() || (!legacy_ && offset != recorded(sentence))))
      damaged(fmt::format("sentence {} does not start where the one before it ends", sentence));
    return offset;
  }

  template <class Stored>
  Tokens tokens_stored_as(Range range, Index vocabulary) const {
    const auto ids = data_.values_at<Stored>(range.first * token_bytes_, range.count);
    for (Index i = 0; i < range.count; ++i)
      if (const Index id{ids[i]}; id < 0 || id >= vocabulary)
        throw InputError(
            "{}.bin: token {} has id {}, but the tokenizer has {} ids; use the tokenizer "
            "that the corpus was prepared with",
            prefix_, range.first + i, id, vocabulary);
    return {ids.begin(), ids.end()};
  }

  std::string prefix_;
  io::WatchedFiles files_;
  MappedFile index_, data_;
  bool legacy_;
  int type_code_ = 0;
  Index token_bytes_ = 0, sentences_ = 0, documents_ = 0;
  /// The byte positions in the index of the sentence offsets and of the document boundaries.
  Index offsets_ = 0, bounds_ = 0;
};

}  // namespace

std::shared_ptr<const TokenSource> open_indexed(const std::string& prefix) {
  return std::make_shared<IndexedFile>(prefix);
}

}  // namespace proa::data
