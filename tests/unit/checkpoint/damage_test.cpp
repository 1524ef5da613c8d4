// A damaged checkpoint is either refused or gives exactly what was saved.
#include <sys/resource.h>

#include <fstream>

#include "base/files.hpp"
#include "checkpoint/checkpoint.hpp"
#include "support/environment.hpp"
#include "support/tiny_model.hpp"

namespace proa::testing {
namespace {

/// Everything that a resumed run takes from the file.
std::string loaded_state(const std::string& path, train::Learner& learner) {
  const checkpoint::Checkpoint checkpoint(path);
  checkpoint.load(learner.grid(), learner.tensors());
  const checkpoint::RunRecord& record = checkpoint.record();
  const checkpoint::StoredTokenizer& tokenizer = record.tokenizers.at(0);
  std::string state = fmt::format("{} {} {} {} {} {} {} {}", record.step,
                                  record.embedding_rows.encoder, record.deck, tokenizer.files.kind,
                                  tokenizer.files.model, checkpoint::as_json(tokenizer.ids),
                                  checkpoint::as_json(record.state), record.history.json_lines());
  for (const parallel::ShardedTensor& tensor : learner.tensors()) {
    const std::vector<float> values = device().download(tensor.local);
    state.append(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float));
  }
  return state;
}

long peak_kilobytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss;
}

TEST(DamagedCheckpoint, IsRefusedOrReadsExactly) {
  // So small that most of the file is HDF5's own structure.
  SoloLearner learner(
      tiny_config({"model.encoder={num_layers:1,hidden_size:4,ffn_hidden_size:4}",
                   "model.decoder={num_layers:1,hidden_size:4,ffn_hidden_size:4}"}));
  learner.step(random_samples(2, 1), 1, 0.1);
  checkpoint::RunRecord record{
      .step = 7, .embedding_rows = 43, .deck = "name: x", .tokenizers = {{{"kind", "model"}}}};
  record.history.add({7, {{"loss", 1.5}, {"corpus/a/val_loss", 2.5}}});
  const std::string path = scratch_file("damaged.h5");
  checkpoint::save_checkpoint(path, learner.grid(), record, learner.tensors());
  const std::string whole = read_if_present(path), expected = loaded_state(path, learner);

  const long peak_before = peak_kilobytes();
  Random random(11);
  int refused = 0;
  for (int trial = 0; trial < 1000; ++trial) {
    if (trial % 100 == 99) {  // so that refusing everything cannot pass
      std::ofstream(path, std::ios::binary) << whole;
      ASSERT_TRUE(loaded_state(path, learner) == expected);
    }
    std::string bytes = whole;
    // The head of the file leads to everything else, so it gets more than its share.
    const Index place = trial % 10 == 1 ? trial / 10 * 3 : random.below(std::ssize(whole));
    if (trial % 5 == 0)
      bytes.resize(place);
    else
      bytes[place] = static_cast<char>(bytes[place] ^ (1 + random.below(255)));
    std::ofstream(path, std::ios::binary) << bytes;
    try {
      ASSERT_TRUE(loaded_state(path, learner) == expected) << "at byte " << place;
    } catch (const DamagedFile& error) {
      ASSERT_NE(std::string(error.what()).find(path), std::string::npos) << error.what();
      ++refused;
    }
  }
  fmt::print("Of 1000 damaged checkpoints, {} were refused, and the rest read exactly.\n", refused);
  EXPECT_GT(refused, 500);
  EXPECT_LT(peak_kilobytes() - peak_before, 1 << 20) << "a size from the file was believed";
}

}  // namespace
}  // namespace proa::testing
