#include "base/files.hpp"
#include "data/pairs/pair_loading.hpp"
#include "data/pairs/pickled_batch.hpp"
#include "data/pairs/stored_pairs.hpp"
#include "io/archive_index.hpp"
#include "support/golden.hpp"

namespace proa::testing {
namespace {

using Names = std::vector<std::string>;

constexpr Token pad = 200;

data::PairFormat nemos_format(Index longest = 512) {
  tokenizer::Tokenizer tokenizer = tokenizer::Tokenizer::from_file(data_file("tiny.model"));
  tokenizer.add_translation_tokens();
  return {{tokenizer}, longest};
}

std::string tar_path(const std::string& name) { return data_file("nmt/tarred/" + name); }

Tokens unpadded(Tokens row) {
  std::erase(row, pad);
  return row;
}

TEST(TarredPairs, EveryMemberReadsBackAsNemoWroteIt) {
  const auto expected = golden("nmt/expected.json");
  ASSERT_EQ(expected["tars"].size(), 6);
  for (const auto& tar : expected["tars"]) {
    const std::string path = tar_path(tar["file"]);
    const std::vector<io::ArchiveMember> members = io::list_tar(path);
    ASSERT_EQ(members.size(), tar["members"].size());
    for (std::size_t i = 0; i < members.size(); ++i) {
      const auto& member = tar["members"][i];
      EXPECT_EQ(member["name"], members[i].name);
      EXPECT_EQ(member["data_offset"], members[i].bytes.first);
      const data::PickledBatch batch = data::read_pickled_batch(
          OpenFile(path).read(members[i].bytes.first, members[i].bytes.count));
      EXPECT_EQ(member["src"], batch.sources);
      EXPECT_EQ(member["tgt"], batch.targets);
    }
  }
}

TEST(TarredPairs, TheMetadataLeadsToEveryPair) {
  const auto corpus =
      data::open_tarred_pairs({tar_path("metadata.tokens.1024.json")}, nemos_format());
  Index pairs = 0;
  for (Index slot = 0; slot < corpus->slots(); ++slot) pairs += corpus->numbers(slot).count;
  EXPECT_EQ(corpus->slots(), 36);
  EXPECT_EQ(golden("nmt/expected.json")["pairs_in_tars"], pairs);
}

TEST(TarredPairs, GiveTheModelWhatNemoGivesItPlainOrReversedWithATag) {
  const auto cases = golden("nmt/expected.json")["model_inputs"];
  for (const auto& expected : cases) {
    const bool reversed = !expected["options"].empty();
    data::PairFormat format = nemos_format();
    format.tokenizers.source.add_language_tag("en");
    if (reversed) format = format.for_languages("de", "en");
    const auto corpus =
        data::open_tarred_pairs({"", {tar_path(expected["tar"])}, reversed}, format);
    ASSERT_EQ(corpus->numbers(0).count, expected["src_ids"].size());
    for (Index row = 0; row < corpus->numbers(0).count; ++row) {
      const Sample sample = corpus->sample(corpus->numbers(0).first + row, 0);
      EXPECT_EQ(sample.source, unpadded(expected["src_ids"][row]));
      EXPECT_EQ(sample.labels, unpadded(expected["labels"][row]));
      Tokens input = expected["tgt_ids"][row];
      input.resize(sample.labels.size());  // NeMo goes on to learn the pad after eos
      EXPECT_EQ(sample.decoder_input, input);
    }
  }
}

TEST(TarredPairs, RangesTakeAnyOfNemosBraces) {
  for (const std::string pattern :
       {"a{8..10}.tar", "a(8..10).tar", "a[8..10].tar", "a<8..10>.tar", "a_OP_8..10_CL_.tar"})
    EXPECT_EQ(data::expand_ranges(pattern), (Names{"a8.tar", "a9.tar", "a10.tar"}));
  EXPECT_EQ(data::expand_ranges("{0..1}/{09..10}"), (Names{"0/09", "0/10", "1/09", "1/10"}));
  EXPECT_EQ(data::expand_ranges("data (old)/a.tar"), Names{"data (old)/a.tar"});
  EXPECT_TRUE(refuses([] { data::expand_ranges("a{0..999999999}"); }, {"at most 1,000,000"}));
}

TEST(PickledBatch, NoOtherGlobalOrOpcodeIsAccepted) {
  EXPECT_TRUE(refuses(
      [] {
        data::read_pickled_batch(
            "\x80\x03"
            "cos\ngetcwd\n)R.");
      },
      {"os.getcwd"}));
  EXPECT_TRUE(refuses([] { data::read_pickled_batch("\x80\x04\x8C\x05numpy\x8C\x04load\x93."); },
                      {"numpy.load"}));
  EXPECT_TRUE(refuses([] { data::read_pickled_batch("(ios\ngetcwd\n."); }, {"opcode 0x69"}));
  EXPECT_TRUE(refuses([] { data::read_pickled_batch("\x80\x04}."); }, {"no 'src'"}));
}

TEST(PickledBatch, AnyCutOrChangedByteIsRefusedOrRead) {
  const std::string path = tar_path("parallel.batches.tokens.1024.2.tar");
  const Range place = io::list_tar(path).front().bytes;
  const std::string whole = OpenFile(path).read(place.first, place.count);
  for (std::size_t length = 0; length < whole.size(); length += length < 300 ? 1 : 97) {
    EXPECT_TRUE(refuses([&] { data::read_pickled_batch(whole.substr(0, length)); }, {"cut short"}));
    std::string changed = whole;
    changed[length] = static_cast<char>(~changed[length]);
    try {
      EXPECT_FALSE(data::read_pickled_batch(changed).sources.empty());
    } catch (const InputError& error) {
      EXPECT_TRUE(std::string(error.what()).starts_with("it"));
    }
  }
}

TEST(TokenBatches, AreNemosLineForLine) {
  const auto cases = golden("nmt/expected.json")["text_dataset"]["cases"];
  const data::HeldOutText text({.paths = {data_file("train.en"), data_file("train.de")}});
  ASSERT_EQ(cases.size(), 3);
  for (const auto& expected : cases) {
    const auto& settings = expected["settings"];
    const data::PairRecipe recipe{
        .format = nemos_format(settings.value("max_seq_length", 512)),
        .overlong = settings["clean"] ? data::Overlong::drop : data::Overlong::truncate,
        .nemo_cleaning = {settings["clean"], settings.value("min_seq_length", 1),
                          settings.value("max_seq_length_diff", 512),
                          settings.value("max_seq_length_ratio", 512.0)},
        .batch_tokens = settings["tokens_in_batch"]};
    const data::PairExaminer examiner(recipe, "");
    data::PairSelector selector(recipe, 0, [](auto /*sizes*/, auto /*tokens*/) {});
    std::vector<Index> kept_lines;
    for (Index line = 0; line < std::ssize(text.pairs); ++line)
      if (selector.add(examiner.examine(text.pairs[line]))) kept_lines.push_back(line);
    const data::PairBatches made = selector.finish("pairs").batches;

    std::vector<std::vector<Index>> batches(made.starts.size() - 1);
    for (std::size_t slot = 0; slot < batches.size(); ++slot)
      for (Index row = made.starts[slot]; row < made.starts[slot + 1]; ++row)
        batches[slot].push_back(kept_lines[made.pairs[row]]);
    EXPECT_EQ(expected["kept_lines"].size(), kept_lines.size());
    EXPECT_EQ(expected["batches"], batches) << settings;
  }
}

}  // namespace
}  // namespace proa::testing
