// A short, seeded stand-in for `make fuzz`: real files with a few bytes changed.
#include "base/files.hpp"
#include "base/random.hpp"
#include "fuzz/targets.hpp"
#include "support/environment.hpp"

namespace proa::testing {
namespace {

std::string changed(std::string bytes, Random& random) {
  for (Index changes = 1 + random.below(3); changes > 0; --changes)
    bytes[random.below(std::min<Index>(std::ssize(bytes), 4096))] =
        bytes[random.below(std::ssize(bytes))];
  return random.below(4) == 0 ? bytes.substr(0, random.below(std::ssize(bytes))) : bytes;
}

TEST(Parsers, AcceptAChangedFileOrRefuseItAsBadInput) {
  const auto file = [](const char* name) { return read_if_present(data_file(name)); };
  const std::vector<std::pair<std::string, std::string>> originals{
      {"deck", file("format-1/deck.yaml")},
      {"overrides", "model.encoder={num_layers:2}\n+model.data.data_prefix=[.5,a,1,'b c']"},
      {"text", file("yttm/lines.txt")},
      {"tokenizer", file("yttm/bpe.model")},
      {"corpus", file("indexed/nemo_i32.idx") + "<next file>" + file("indexed/nemo_i32.bin")},
      {"safetensors", file("model/mt5_flat/batch.safetensors")},
      {"torch", file("exchange/mt5/pytorch_model.bin")},
      {"nemo", file("exchange/mt5_flat_tp2.nemo")},
      {"hf", file("exchange/bert/config.json") + "<next file>" + file("exchange/bert/vocab.txt") +
                 "<next file>" + file("exchange/bert/model.safetensors")},
      {"glue",
       "rte<next file>index\tsentence1\tsentence2\tlabel\n0\t\"a\"\"\"\tb, c\tentailment\n"},
      {"pickle", file("nmt/tarred/parallel.batches.tokens.1024.0.tar").substr(1536, 9227)}};
  ASSERT_EQ(originals.size(), fuzz::targets().size());
  Random random(1);
  for (const auto& [name, bytes] : originals) {
    const fuzz::Target& parse = fuzz::targets().at(name);
    EXPECT_NO_THROW(parse(bytes, scratch_file(name))) << name;
    for (int turn = 0; turn < 40; ++turn) {
      try {
        parse(changed(bytes, random), scratch_file(name));
      } catch (const InputError&) {
      } catch (const std::exception& error) {
        ADD_FAILURE() << name << ", turn " << turn << ": " << error.what();
      }
    }
  }
}

}  // namespace
}  // namespace proa::testing
