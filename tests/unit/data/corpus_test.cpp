#include <filesystem>
#include <fstream>

#include "base/mapped_file.hpp"
#include "data/corpus/indexed_writer.hpp"
#include "data/corpus/windowed_corpus.hpp"
#include "support/golden.hpp"
#include "support/marked_text.hpp"
#include "support/properties.hpp"

namespace proa::testing {
namespace {

using Documents = data::WindowedCorpus::Documents;

std::string bytes_of(const std::string& path) { return std::string(MappedFile(path).bytes()); }

void add_whole(data::IndexedWriter& writer, const Tokens& document) {
  writer.add_document(Tokens{static_cast<Token>(document.size())}, document);
}

TEST(IndexedFile, ReadsWhatNemoAndMegatronWrote) {
  const auto datasets = golden("indexed/expected.json")["datasets"];
  ASSERT_EQ(datasets.size(), 8);
  for (const auto& [name, expected] : datasets.items()) {
    const auto file = data::open_indexed(data_file("indexed/" + name));
    std::vector<std::vector<Tokens>> documents(file->documents());
    for (Index d = 0; d < file->documents(); ++d)
      for (Index s = file->first_sentence(d); s < file->first_sentence(d + 1); ++s)
        documents[d].push_back(file->tokens(
            {file->first_token(s), file->first_token(s + 1) - file->first_token(s)}, 250112));
    EXPECT_EQ(expected["documents"], documents) << name;
  }
}

TEST(IndexedFile, IsWrittenAsMegatronWritesIt) {
  const auto datasets = golden("indexed/expected.json")["datasets"];
  for (const auto& [name, vocabulary] :
       {std::pair{"mcore_u16_text_sentence", 200}, {"mcore_i32", 250112}}) {
    data::IndexedWriter writer(scratch_file(name), vocabulary);
    for (const auto& document : datasets[name]["documents"]) {
      Tokens sizes, tokens;
      for (const auto& sentence : document) {
        sizes.push_back(static_cast<Token>(sentence.size()));
        tokens.insert(tokens.end(), sentence.begin(), sentence.end());
      }
      writer.add_document(sizes, tokens);
    }
    writer.commit();
    for (const char* extension : {".bin", ".idx"})
      EXPECT_TRUE(bytes_of(scratch_file(name) + extension) ==
                  bytes_of(data_file("indexed/") + name + extension));
  }
}

TEST(IndexedFile, KeepsLargeIdsAndLongDocumentsAndRefusesAnIdBeyondTheVocabulary) {
  const Tokens document = counting(65537, 250099 - 65536);
  data::IndexedWriter writer(scratch_file("wide"), 250100);
  add_whole(writer, document);
  writer.commit();
  const auto file = data::open_indexed(scratch_file("wide"));
  EXPECT_EQ(file->tokens({0, file->start_of(1)}, 250100), document);
  EXPECT_TRUE(refuses([&] { file->tokens({0, 65537}, 250099); }, {"wide.bin", "id 250099"}));
}

TEST(IndexedFile, ReadsPastFourGibibytesAndRefusesANegativeOffset) {
  const std::string prefix = scratch_file("sparse");
  data::IndexedWriter writer(prefix, 250100);
  for (const Tokens& document : {Tokens{1}, Tokens{7, 8, 9}}) add_whole(writer, document);
  writer.commit();
  const auto patch = [&](const char* extension, Index offset, const auto& value) {
    std::fstream(prefix + extension, std::ios::in | std::ios::out | std::ios::binary)
        .seekp(offset)
        .write(reinterpret_cast<const char*>(&value), sizeof value);
  };
  // The first document grows by a hole of 4.8 GB.
  constexpr std::int32_t long_size = 1'200'000'000;
  patch(".idx", 34, long_size);
  patch(".idx", 34 + 8 + 8, Index{4} * long_size);
  patch(".bin", Index{4} * long_size, std::array{7, 8, 9});
  const auto file = data::open_indexed(prefix);
  EXPECT_EQ(file->tokens({file->start_of(1), 3}, 10), (Tokens{7, 8, 9}));
  patch(".idx", 34 + 8, Index{-4});
  EXPECT_TRUE(refuses([&] { data::open_indexed(prefix); }, {"sparse.idx", "offset -4"}));
}

TEST(IndexedFile, NoDamagedByteOfAnIndexGetsPastAsAnythingButAnInputError) {
  for (const std::string name : {"nemo_i32", "nemo_lazy_text_document"}) {
    const std::string source = data_file("indexed/" + name), prefix = scratch_file(name);
    std::filesystem::copy_file(source + ".bin", prefix + ".bin");
    const std::string good = bytes_of(source + ".idx");
    const std::shared_ptr noise = data::make_objective({.source_length = 200}, marks(30));
    std::size_t refusals = 0;
    for (std::size_t trial = 0; trial < 2 * good.size(); ++trial) {
      std::string index = good;
      index[trial / 2] = static_cast<char>(index[trial / 2] ^ (trial % 2 == 0 ? 0x01 : 0x80));
      std::ofstream(prefix + ".idx") << index;
      try {
        const auto file = data::open_indexed(prefix);
        const data::WindowedCorpus corpus(file, {0, file->documents()}, Documents::apart, noise,
                                          250112);
        for (Index slot = 0; slot < corpus.slots(); ++slot)
          if (corpus.filled(slot)) corpus.sample(slot, 1);
      } catch (const InputError&) {
        ++refusals;
      }
    }
    EXPECT_GT(refusals, good.size() / 2);
  }
}

RC_GTEST_PROP(WindowedCorpus, UsesEveryTokenOnceAndJoinsDocumentsOnlyIfAsked, (bool joined)) {
  const Index window = *rc::gen::inRange(1, 20);
  const auto lengths =
      *rc::gen::nonEmpty(rc::gen::container<std::vector<int>>(rc::gen::inRange(0, 70)));
  data::IndexedWriter writer(scratch_file("windows"), 100000);
  add_whole(writer, counting(13));  // of another split
  Tokens expected;
  for (std::size_t d = 0; d < lengths.size(); ++d) {
    const Tokens document = counting(lengths[d], static_cast<Token>(100 * d));
    add_whole(writer, document);
    expected.insert(expected.end(), document.begin(), document.end());
  }
  writer.commit();
  const data::WindowedCorpus corpus(
      data::open_indexed(scratch_file("windows")), {1, std::ssize(lengths)},
      joined ? Documents::joined : Documents::apart,
      data::make_objective({.source_length = window + 2}, marks(9)), 100000);
  Tokens seen;
  Index samples = 0;
  for (Index slot = 0; slot < corpus.slots(); ++slot) {
    if (!corpus.filled(slot)) continue;
    const Tokens text = restored(corpus.sample(slot, slot));
    RC_ASSERT(std::ssize(text) <= window && (joined || text.front() / 100 == text.back() / 100));
    seen.insert(seen.end(), text.begin(), text.end());
    ++samples;
  }
  RC_ASSERT(seen == expected);
  RC_ASSERT(corpus.count_samples(1 << 30) == samples);
  RC_ASSERT(!joined || samples == divide_up(std::ssize(expected), window));
}

TEST(WindowedCorpus, ThreeStoredSentencesComeInAllSixOrders) {
  data::IndexedWriter writer(scratch_file("sentences"), 100);
  writer.add_document(Tokens{3, 2}, counting(5, 50));
  writer.add_document(Tokens{1, 2, 3}, counting(6));
  writer.commit();
  const data::WindowedCorpus corpus(
      data::open_indexed(scratch_file("sentences")), {1, 1}, Documents::apart,
      data::make_objective({.objective = data::ObjectiveName::denoising,
                            .source_length = 16,
                            .denoising = {.permutation = 1}},
                           marks(0)),
      100);
  std::set<Tokens> orders;
  for (std::uint64_t draw = 0; draw < 100; ++draw)
    orders.insert(corpus.sample(0, scramble(draw)).source);
  EXPECT_EQ(orders, (std::set<Tokens>{{0, 1, 2, 3, 4, 5},
                                      {0, 3, 4, 5, 1, 2},
                                      {1, 2, 0, 3, 4, 5},
                                      {1, 2, 3, 4, 5, 0},
                                      {3, 4, 5, 0, 1, 2},
                                      {3, 4, 5, 1, 2, 0}}));
}

}  // namespace
}  // namespace proa::testing
