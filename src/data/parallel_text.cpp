#include "data/parallel_text.hpp"

#include <algorithm>
#include <iterator>

#include "base/errors.hpp"
#include "base/words.hpp"
#include "kernels/hash.hpp"
#include "text/line_reader.hpp"

namespace proa {
namespace {

std::vector<std::string> read_side(const std::string& path, const std::string& key) {
  try {
    return read_lines(path);
  } catch (const InputError& error) {
    throw InputError("{}: {}", key, error.what());
  }
}

Tokens cut(Tokens sentence, Index longest) {
  sentence.resize(std::min<Index>(std::ssize(sentence), longest - 2));
  return sentence;
}

}  // namespace

SentencePairs read_pairs(const AlignedFiles& files, const std::string& section) {
  if (files.sources.empty() || files.sources.size() != files.targets.size())
    throw InputError(
        "{0}.src_file_name names {1} and {0}.tgt_file_name {2}; give a source and a "
        "target file, or two lists of one length",
        section, counted(std::ssize(files.sources), "file"), files.targets.size());
  SentencePairs pairs{.name = join(files.sources)};
  for (std::size_t i = 0; i < files.sources.size(); ++i) {
    auto sources = read_side(files.sources[i], section + ".src_file_name");
    auto targets = read_side(files.targets[i], section + ".tgt_file_name");
    require_aligned(sources, files.sources[i], targets, files.targets[i]);
    while (!sources.empty() && trimmed(sources.back()).empty() && trimmed(targets.back()).empty()) {
      sources.pop_back();
      targets.pop_back();
    }
    std::ranges::move(sources, std::back_inserter(pairs.sources));
    std::ranges::move(targets, std::back_inserter(pairs.targets));
  }
  if (pairs.sources.empty()) throw InputError("{}: {} holds no text", section, pairs.name);
  return pairs;
}

Tokens framed_source(Tokens sentence, Index longest, const SpecialTokens& special) {
  Tokens source = cut(std::move(sentence), longest);
  source.insert(source.begin(), special.bos);
  source.push_back(special.eos);
  return source;
}

ParallelText::ParallelText(SentencePairs pairs, Tokenizer tokenizer, Index longest)
    : pairs_(std::move(pairs)), tokenizer_(std::move(tokenizer)), longest_(longest) {}

// Of tokens rather than bytes, so that the way a file was saved does not change the order.
std::uint64_t ParallelText::fingerprint() const {
  constexpr Index opening = 64;
  auto key = static_cast<std::uint64_t>(slots());
  for (Index slot = 0; slot < std::min(opening, slots()); ++slot)
    for (const auto* side : {&pairs_.sources, &pairs_.targets})
      for (const Token token : tokenizer_.encode((*side)[slot])) key = derive(key, token);
  return key;
}

Sample ParallelText::sample(Index slot, std::uint64_t /*noise*/) const {
  const SpecialTokens& special = tokenizer_.special();
  Sample sample{framed_source(tokenizer_.encode(pairs_.sources[slot]), longest_, special)};
  sample.set_target(cut(tokenizer_.encode(pairs_.targets[slot]), longest_), special);
  return sample;
}

}  // namespace proa
