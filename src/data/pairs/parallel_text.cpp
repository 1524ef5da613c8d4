#include "data/pairs/parallel_text.hpp"

#include <algorithm>

#include "base/errors.hpp"
#include "base/words.hpp"

namespace proa::data {
namespace {

std::shared_ptr<const io::IndexedLines> open_side(const std::string& path, const std::string& key) {
  try {
    return std::make_shared<io::IndexedLines>(path);
  } catch (const InputError& error) {
    throw InputError("{}: {}", key, error.what());
  }
}

}  // namespace

void require_file_pairs(const AlignedFiles& files) {
  if (!files.named())
    throw InputError("the deck has no {0}; set {0}.src_file_name and tgt_file_name", files.section);
  if (files.sources.size() != files.targets.size())
    throw InputError(
        "{0}.src_file_name names {1} and {0}.tgt_file_name {2}; give a source and a "
        "target file, or two lists of one length",
        files.section, counted(std::ssize(files.sources), "file"), files.targets.size());
}

std::vector<AlignedText> open_aligned(const AlignedFiles& files) {
  require_file_pairs(files);
  std::vector<AlignedText> texts;
  for (std::size_t i = 0; i < files.sources.size(); ++i) {
    AlignedText text{open_side(files.sources[i], files.section + ".src_file_name"),
                     open_side(files.targets[i], files.section + ".tgt_file_name")};
    const io::LineCount &source = text.source->count(), &target = text.target->count();
    text.pairs = std::min(io::aligned_count(source, target),
                          std::max(source.to_last_text, target.to_last_text));
    if (text.pairs == 0) throw InputError("{}: {} holds no text", files.section, source.name);
    texts.push_back(text);
  }
  return texts;
}

ParallelText::ParallelText(AlignedText text, PairFormat format, const Cleaning& cleaning,
                           Index budget)
    : text_(std::move(text)), format_(std::move(format)), batched_(budget > 0) {
  if (!cleaning.on && !batched_) return;
  const auto longest = static_cast<std::int32_t>(format_.longest);
  std::vector<MeasuredPair> measured;
  for (Index line = 0; line < text_.pairs; ++line) {
    const auto [source, target] = tokenize(line);
    const MeasuredPair pair{static_cast<std::int32_t>(source.size() + 2),
                            static_cast<std::int32_t>(target.size() + 2), line};
    if (!cleaning.on || is_clean(pair, cleaning, longest))
      measured.push_back({std::min(pair.source, longest), std::min(pair.target, longest), line});
  }
  if (measured.empty())
    throw InputError(
        "`clean` drops every pair of {}; raise max_seq_length = {}, or loosen its other limits",
        text_.source->count().name, longest);
  if (batched_)
    kept_ = batch_by_tokens(std::move(measured), budget);
  else
    for (const MeasuredPair& pair : measured) kept_.lines.push_back(pair.line);
}

SentencePair ParallelText::tokenize(Index line) const {
  return {format_.tokenizers.source.encode(text_.source->line(line)),
          format_.tokenizers.target().encode(text_.target->line(line))};
}

std::uint64_t ParallelText::fingerprint() const {
  return fingerprint_pairs(slots(), text_.pairs, [this](Index line) { return tokenize(line); });
}

Range ParallelText::numbers(Index slot) const {
  if (!batched_) return {slot, 1};
  return {kept_.starts[slot], kept_.starts[slot + 1] - kept_.starts[slot]};
}

Sample ParallelText::sample(Index number, std::uint64_t /*noise*/) const {
  return format_.sample(tokenize(line_of(number)));
}

}  // namespace proa::data
