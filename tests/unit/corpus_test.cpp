
#include <filesystem>
#include <numeric>

#include "data/windowed_corpus.hpp"
#include "golden.hpp"
#include "properties.hpp"

namespace proa::testing {
namespace {

constexpr Token first_sentinel = 1'000'000;

SpecialTokens special(Index sentinels) {
  SpecialTokens tokens{.bos = -2, .eos = -3, .sentinels = Tokens(sentinels)};
  std::iota(tokens.sentinels.begin(), tokens.sentinels.end(), first_sentinel);
  return tokens;
}

Tokens counting(Index length, Token first = 0) {
  Tokens tokens(length);
  std::iota(tokens.begin(), tokens.end(), first);
  return tokens;
}

/// Puts the target's spans back in place of the source's sentinels.
Tokens restored(const Sample& sample) {
  Tokens text;
  for (const Token token : sample.source) {
    if (token < first_sentinel)
      text.push_back(token);
    else
      for (auto next = std::ranges::find(sample.labels, token) + 1;
           *next >= 0 && *next < first_sentinel; ++next)
        text.push_back(*next);
  }
  return text;
}

TEST(IndexedFile, ReadsWhatNemoAndMegatronWrote) {
  const auto datasets = golden("indexed/expected.json")["datasets"];
  ASSERT_EQ(datasets.size(), 8);
  for (const auto& [name, expected] : datasets.items()) {
    const std::string prefix = data_file("indexed/" + name);
    if (expected["layout"] != "MMIDIDX") {
      EXPECT_TRUE(refuses([&] { IndexedFile{prefix}; }, {"legacy"}));
      continue;
    }
    const IndexedFile file(prefix);
    ASSERT_EQ(file.documents(), expected["documents"].size()) << name;
    for (Index d = 0; d < file.documents(); ++d) {
      Tokens wanted;
      for (const auto& sentence : expected["documents"][d])
        wanted.insert(wanted.end(), sentence.begin(), sentence.end());
      EXPECT_EQ(file.tokens({file.start_of(d), file.start_of(d + 1) - file.start_of(d)}, 250112),
                wanted);
    }
  }
}

TEST(IndexedFile, KeepsLargeIdsAndLongDocumentsAndRefusesAnIdBeyondTheVocabulary) {
  const Tokens document = counting(65537, 250099 - 65536);
  IndexedWriter writer(scratch_file("wide"), 250100);
  writer.add_document(document);
  writer.commit();
  const IndexedFile file(scratch_file("wide"));
  EXPECT_EQ(file.tokens({0, file.start_of(1)}, 250100), document);
  EXPECT_TRUE(refuses([&] { file.tokens({0, 65537}, 250099); }, {"wide.bin", "id 250099"}));
}

TEST(IndexedFile, NoDamagedByteOfAnIndexGetsPastAsAnythingButAnInputError) {
  const std::string source = data_file("indexed/nemo_i32"), prefix = scratch_file("damaged");
  std::filesystem::copy_file(source + ".bin", prefix + ".bin");
  const std::string good(MappedFile(source + ".idx").bytes());
  const auto noise =
      std::make_shared<SpanCorruption>(PretrainingConfig{.source_length = 20}, special(9));
  int refusals = 0;
  for (std::size_t place = 0; place < good.size(); ++place) {
    for (const int flip : {0x01, 0x80}) {
      std::string index = good;
      index[place] = static_cast<char>(index[place] ^ flip);
      write_file(prefix + ".idx", index);
      try {
        const auto file = std::make_shared<IndexedFile>(prefix);
        const WindowedCorpus corpus(file, {0, file->documents()}, noise, 250112);
        for (Index slot = 0; slot < corpus.slots(); ++slot)
          if (corpus.filled(slot)) corpus.sample(slot, 1);
      } catch (const InputError&) {
        ++refusals;
      }
    }
  }
  EXPECT_GT(refusals, good.size());
}

RC_GTEST_PROP(WindowedCorpus, UsesEveryTokenOnceAndNeverJoinsDocuments, ()) {
  const Index window = *rc::gen::inRange(1, 20);
  const auto lengths =
      *rc::gen::nonEmpty(rc::gen::container<std::vector<int>>(rc::gen::inRange(0, 70)));
  IndexedWriter writer(scratch_file("windows"), 100000);
  writer.add_document(counting(13));  // of another split
  Tokens expected;
  for (std::size_t d = 0; d < lengths.size(); ++d) {
    const Tokens document = counting(lengths[d], static_cast<Token>(100 * d));
    writer.add_document(document);
    expected.insert(expected.end(), document.begin(), document.end());
  }
  writer.commit();
  const WindowedCorpus corpus(
      std::make_shared<IndexedFile>(scratch_file("windows")), {1, std::ssize(lengths)},
      std::make_shared<SpanCorruption>(PretrainingConfig{.source_length = window + 2}, special(9)),
      100000);
  Tokens seen;
  Index samples = 0;
  for (Index slot = 0; slot < corpus.slots(); ++slot) {
    if (!corpus.filled(slot)) continue;
    const Tokens text = restored(corpus.sample(slot, slot));
    RC_ASSERT(std::ssize(text) <= window && text.front() / 100 == text.back() / 100);
    seen.insert(seen.end(), text.begin(), text.end());
    ++samples;
  }
  RC_ASSERT(seen == expected);
  RC_ASSERT(corpus.count_samples(1 << 30) == samples);
}

TEST(SpanCorruption, HasNemosStatistics) {
  const auto cases = golden("span_statistics.json");
  ASSERT_EQ(cases.size(), 5);
  for (const auto& example : cases) {
    const auto& settings = example["settings"];
    PretrainingConfig config{.source_length = settings["seq_length"],
                             .target_length = settings["seq_length_dec"],
                             .spans = {.rate = settings["masked_lm_prob"],
                                       .longest_span = settings["max_ngram_size"],
                                       .geometric = settings["geometric_dist"],
                                       .favor_long = settings.value("favor_long_ngrams", false)}};
    if (!settings["mean_ngram_size"].is_null())
      config.spans.mean_span = settings["mean_ngram_size"];
    const SpanCorruption noise(config, special(100));
    const Tokens text = counting(std::min<Index>(noise.window(), example["document_length"]));
    constexpr int draws = 2000;
    std::map<std::string, double> means;
    for (int draw = 0; draw < draws; ++draw) {
      const Sample sample = noise.corrupt(text, scramble(draw));
      means["encoder_length"] += static_cast<double>(sample.source.size()) / draws;
      means["target_length"] += static_cast<double>(sample.labels.size()) / draws;
    }
    for (const auto& [name, mean] : means)
      EXPECT_NEAR(mean, example[name]["mean"],
                  4 * example[name]["std"].get<double>() *
                      std::sqrt(1.0 / draws + 1 / example["samples"].get<double>()))
          << example["name"] << name;
  }
}

TEST(SpanCorruption, StaysWithinItsSentinelsAndTargetAndCanMaskAnyPosition) {
  const SpanCorruption noise(
      {.source_length = 32, .target_length = 20, .spans = {.rate = 0.4, .mean_span = 2}},
      special(7));
  for (Index length = 1; length <= 30; ++length) {
    std::set<Token> masked;
    for (int draw = 0; draw < 300; ++draw) {
      const Sample sample = noise.corrupt(counting(length), scramble(draw));
      ASSERT_EQ(restored(sample), counting(length));
      ASSERT_LE(sample.labels.size(), 20);
      ASSERT_LT(*std::ranges::max_element(sample.labels), first_sentinel + 7);
      masked.insert(sample.labels.begin(), sample.labels.end());
    }
    for (Token position = 0; position < length; ++position) EXPECT_TRUE(masked.contains(position));
  }
}

TEST(SpanCorruption, RefusesTooFewSentinelsOrTooShortATarget) {
  const SpanConfig spans{.rate = 0.5, .mean_span = 3};
  EXPECT_TRUE(refuses(
      [&] {
        SpanCorruption({.source_length = 2048, .target_length = 2048, .spans = spans},
                       special(100));
      },
      {"num_sentinel_tokens = 100"}));
  EXPECT_TRUE(refuses([&] { SpanCorruption({.source_length = 512, .spans = spans}, special(100)); },
                      {"seq_length_dec = 128"}));
}

}  // namespace
}  // namespace proa::testing
