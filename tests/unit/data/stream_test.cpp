
#include <map>
#include <set>

#include "base/random.hpp"
#include "data/corpus/splits.hpp"
#include "data/sample_stream.hpp"
#include "support/golden.hpp"
#include "support/properties.hpp"

namespace proa::testing {
namespace {

using Order = data::SampleStream::Order;

/// Each sample's source is the corpus's number and the slot.
class Numbered : public data::Corpus {
 public:
  Numbered(Token number, Index size) : number_(number), size_(size) {}

  std::string name() const override { return std::to_string(number_); }
  std::uint64_t fingerprint() const override { return number_; }
  Index slots() const override { return size_; }
  bool filled(Index /*slot*/) const override { return true; }
  Index count_samples(Index /*enough*/) const override { return size_; }
  Sample sample(Index slot, std::uint64_t /*noise*/) const override {
    return {{number_, static_cast<Token>(slot)}};
  }

 private:
  Token number_;
  Index size_;
};

data::SampleStream stream_of(const std::vector<double>& weights, Index size,
                             Order order = Order::shuffled) {
  std::vector<data::WeightedCorpus> blend;
  for (const double weight : weights)
    blend.push_back({std::make_shared<Numbered>(blend.size(), size), weight});
  return {blend, 1, order};
}

std::vector<Tokens> take(data::SampleStream& stream, Index count) {
  std::vector<Tokens> drawn;
  for (const Sample& sample : stream.take(count)) drawn.push_back(sample.source);
  return drawn;
}

RC_GTEST_PROP(Permutation, VisitsEveryItemOnce, (std::uint64_t key)) {
  const Index size = *rc::gen::inRange(1, 700);
  std::set<Index> seen;
  for (Index i = 0; i < size; ++i) seen.insert(permuted(key, size, i));
  RC_ASSERT(std::ssize(seen) == size && *seen.begin() == 0 && *seen.rbegin() == size - 1);
}

TEST(Permutation, FavoursNoOrder) {
  std::map<std::array<Index, 3>, int> orders;
  for (std::uint64_t key = 0; key < 24000; ++key)
    ++orders[{permuted(scramble(key), 4, 0), permuted(scramble(key), 4, 1),
              permuted(scramble(key), 4, 2)}];
  ASSERT_EQ(orders.size(), 24);
  for (const auto& [order, count] : orders) EXPECT_NEAR(count, 1000, 130);
}

TEST(SampleStream, ResumedInMidEpochGivesEachSampleOnceAnEpoch) {
  data::SampleStream before = stream_of({1}, 101), after = stream_of({1}, 101),
                     unbroken = stream_of({1}, 101);
  std::vector<Tokens> drawn = take(before, 37);
  EXPECT_TRUE(after.restore(before.state()).empty());
  std::ranges::copy(take(after, 303 - 37), std::back_inserter(drawn));
  EXPECT_EQ(drawn, take(unbroken, 303));
  for (Token id = 0; id < 101; ++id) EXPECT_EQ(std::ranges::count(drawn, Tokens{0, id}), 3);
  EXPECT_FALSE(std::equal(drawn.begin(), drawn.begin() + 101, drawn.begin() + 101));
}

TEST(SampleStream, BlendsInMegatronsOrder) {
  const auto cases = golden("blend.json")["cases"];
  ASSERT_EQ(cases.size(), 3);
  for (const auto& example : cases) {
    data::SampleStream stream = stream_of(example["weights"], 5000, Order::as_stored);
    const std::vector<Tokens> drawn = take(stream, 2000);
    for (std::size_t i = 0; i < drawn.size(); ++i)
      ASSERT_EQ(drawn[i], (Tokens{example["dataset_index"][i], example["dataset_sample_index"][i]}))
          << i;
  }
}

TEST(SampleStream, NewWeightsHoldFromTheResumeWithNoRepeat) {
  data::SampleStream before = stream_of({1, 1}, 5000), after = stream_of({2, 1, 1}, 5000);
  std::vector<Tokens> drawn = take(before, 1000);
  EXPECT_EQ(after.restore(before.state()), std::vector<std::string>{"2"});
  std::vector<int> counts(3);
  for (const Tokens& sample : take(after, 1000)) ++counts[drawn.emplace_back(sample)[0]];
  EXPECT_EQ(counts, (std::vector{500, 250, 250}));
  EXPECT_EQ(std::set(drawn.begin(), drawn.end()).size(), 2000);
}

TEST(Splits, MatchNemos) {
  const auto cases = golden("splits.json")["cases"];
  ASSERT_EQ(cases.size(), 144);
  for (const auto& example : cases) {
    const auto cut = [&] {
      return data::split_documents(example["splits_string"], example["documents"]);
    };
    if (example["nemo"] == "error") {
      EXPECT_TRUE(refuses(cut, {"splits_string"})) << example;
      continue;
    }
    const data::Splits splits = cut();
    const std::vector bounds{splits.train.first, splits.validation.first, splits.test.first,
                             splits.test.end()};
    EXPECT_TRUE(std::ranges::is_sorted(bounds)) << example;
    if (!example.value("nemo_bounds_invalid", false)) {
      EXPECT_EQ(example["nemo"], bounds) << example;
    }
  }
}

}  // namespace
}  // namespace proa::testing
