#include "data/indexed_file.hpp"

#include <array>
#include <filesystem>

#include "base/errors.hpp"

namespace proa {
namespace {

constexpr std::string_view magic{"MMIDIDX\0\0", 9};
constexpr Index header_bytes = 34;
enum TypeCode { u8 = 1, i8 = 2, i16 = 3, i32 = 4, i64 = 5, u16 = 8 };
constexpr std::array<Index, 9> bytes_by_code{0, 1, 1, 2, 4, 8, 0, 0, 2};

std::string checked_prefix(const std::string& prefix) {
  const bool extension = prefix.ends_with(".bin") || prefix.ends_with(".idx");
  std::error_code unreadable;
  if (!std::filesystem::exists(prefix + ".idx", unreadable) && !unreadable)
    throw InputError("cannot read {}.idx: no such file; {}", prefix,
                     extension ? "name the corpus without its extension"
                               : "`proa prepare` makes a corpus from text");
  return prefix;
}

}  // namespace

IndexedFile::IndexedFile(const std::string& prefix)
    : prefix_(checked_prefix(prefix)), index_(prefix + ".idx"), data_(prefix + ".bin") {
  read_header();
  const Index first_sentences = header_bytes + 12 * sentences_;
  if (index_.at<std::int64_t>(first_sentences) != 0 ||
      index_.at<std::int64_t>(first_sentences + 8 * documents_) != sentences_)
    damaged("its documents do not cover its sentences, as after NeMo merges two corpora");
  const Index expected = sentence_offset(sentences_);
  if (expected != data_.size())
    throw InputError(
        "{0}.bin has {1} bytes, but {0}.idx describes {2}; one of them is truncated, "
        "or they are not a pair",
        prefix_, data_.size(), expected);
}

void IndexedFile::damaged(const std::string& fault) const {
  throw InputError("{}.idx is damaged: {}; prepare the corpus again", prefix_, fault);
}

void IndexedFile::read_header() {
  if (index_.bytes().starts_with("TNTIDX"))
    throw InputError(
        "{}.idx is a legacy index, which proa cannot read yet; prepare the text again "
        "with `proa prepare`",
        prefix_);
  if (!index_.bytes().starts_with(magic) || index_.size() < header_bytes)
    throw InputError("{}.idx is not a Megatron index; `proa prepare` makes one", prefix_);
  if (const auto version = index_.at<std::uint64_t>(9); version != 1)
    damaged(fmt::format("its version is {}, not 1", version));
  type_code_ = index_.at<std::uint8_t>(17);
  token_bytes_ = type_code_ < std::ssize(bytes_by_code) ? bytes_by_code.at(type_code_) : 0;
  if (token_bytes_ == 0) damaged(fmt::format("type code {} is not one of token ids", type_code_));
  sentences_ = index_.at<std::int64_t>(18);
  const auto bounds = index_.at<std::int64_t>(26);
  if (sentences_ < 0 || bounds < 1 || std::max(sentences_, bounds) > index_.size() ||
      header_bytes + 12 * sentences_ + 8 * bounds > index_.size())
    damaged("it is shorter than its header says");
  documents_ = bounds - 1;
}

Index IndexedFile::sentence_offset(Index sentence) const {
  if (sentence == 0) return 0;
  const Index offsets = header_bytes + 4 * sentences_;
  const auto previous = index_.at<std::int64_t>(offsets + 8 * (sentence - 1));
  const auto size = index_.at<std::int32_t>(header_bytes + 4 * (sentence - 1));
  const bool plausible = previous >= 0 && previous < (Index{1} << 60) && size >= 0;
  const Index offset = plausible ? previous + size * token_bytes_ : -1;
  if (!plausible || (sentence < sentences_ &&
                     (offset > data_.size() || offset != index_.at<Index>(offsets + 8 * sentence))))
    damaged(
        fmt::format("sentence {}, of {} tokens at offset {}, does not end where the next starts",
                    sentence - 1, size, previous));
  return offset;
}

Index IndexedFile::start_of(Index document) const {
  const auto sentence = index_.at<std::int64_t>(header_bytes + 12 * sentences_ + 8 * document);
  if (sentence < 0 || sentence > sentences_)
    damaged(fmt::format("document {} starts at sentence {} of {}", document, sentence, sentences_));
  return sentence_offset(sentence) / token_bytes_;
}

Index IndexedFile::token_at(Index place) const {
  const Index offset = place * token_bytes_;
  switch (type_code_) {
    case u16: return data_.at<std::uint16_t>(offset);
    case i32: return data_.at<std::int32_t>(offset);
    case i16: return data_.at<std::int16_t>(offset);
    case u8: return data_.at<std::uint8_t>(offset);
    case i8: return Index{data_.at<std::int8_t>(offset)};
    default: return data_.at<std::int64_t>(offset);
  }
}

Tokens IndexedFile::tokens(Range range, Index vocabulary) const {
  if (range.count < 0) damaged("its documents are out of order");
  Tokens result(range.count);
  for (Index i = 0; i < range.count; ++i) {
    const Index id = token_at(range.first + i);
    if (id < 0 || id >= vocabulary)
      throw InputError(
          "{}.bin: token {} has id {}, but the tokenizer has {} ids; use the tokenizer "
          "that the corpus was prepared with",
          prefix_, range.first + i, id, vocabulary);
    result[i] = static_cast<Token>(id);
  }
  return result;
}

// Megatron's own threshold for 16-bit ids.
IndexedWriter::IndexedWriter(const std::string& prefix, Index vocabulary)
    : index_(prefix + ".idx"), data_(prefix + ".bin"), narrow_(vocabulary < 65500) {}

void IndexedWriter::add_document(const Tokens& tokens) {
  sizes_.push_back(static_cast<std::int32_t>(tokens.size()));
  const auto write = [&](const auto& ids) {
    data_.write({reinterpret_cast<const char*>(ids.data()), ids.size() * sizeof(ids[0])});
  };
  if (narrow_)
    write(std::vector<std::uint16_t>(tokens.begin(), tokens.end()));
  else
    write(tokens);
}

void IndexedWriter::commit() {
  const TypeCode code = narrow_ ? u16 : i32;
  const Index documents = std::ssize(sizes_);
  index_.write(magic);
  index_.write_value(std::uint64_t{1});
  index_.write_value(static_cast<std::uint8_t>(code));
  index_.write_value(documents);
  index_.write_value(documents + 1);
  for (const std::int32_t size : sizes_) index_.write_value(size);
  Index offset = 0;
  for (const std::int32_t size : sizes_)
    index_.write_value(std::exchange(offset, offset + size * bytes_by_code.at(code)));
  for (Index document = 0; document <= documents; ++document) index_.write_value(document);
  data_.commit();
  index_.commit();
}

}  // namespace proa
