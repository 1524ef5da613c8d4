// The CUDA twins of the memory-bound kernels, at sizes and values that `proa selftest` leaves out.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernels/ops/elementwise.hpp"
#include "kernels/ops/embedding.hpp"
#include "kernels/ops/head_scale.hpp"
#include "kernels/ops/logits.hpp"
#include "kernels/ops/norm.hpp"
#include "kernels/ops/top_k.hpp"
#include "model/batch.hpp"
#include "simulated.hpp"

namespace proa::testing {
namespace {

using Twins = Simulated;

// The best logits all fall to one thread, or tie, and the last column may not be chosen.
TEST_F(Twins, TopKOfAWideRowEqualsASort) {
  constexpr Index columns = 250'113, count = 12;
  std::vector<float> logits = device().download(random_tensor(2, columns, 1));
  for (Index i = 0; i < 6; ++i) logits[columns + 7 + i * 4096] = static_cast<float>(9 + i % 2);
  logits.back() = 20;
  const auto found = top_k(device(), device().upload(logits, columns), columns - 1, count, {});
  for (Index row = 0; row < 2; ++row) {
    const std::span values = std::span(logits).subspan(row * columns, columns);
    std::vector<int> order(columns - 1);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater(), [&](int column) { return values[column]; });
    double sum = 0;
    for (const double value : values) sum += std::exp(value);
    for (Index rank = 0; rank < count; ++rank) {
      EXPECT_EQ(found[row * count + rank].token, order[rank]);
      EXPECT_NEAR(found[row * count + rank].log_probability, values[order[rank]] - std::log(sum),
                  2e-5);
    }
  }
}

TEST_F(Twins, TopKRunsOutOfTokensAndSkipsNans) {
  const Tensor logits = device().upload(std::vector<float>{1, NAN, 3, 9}, 4);
  std::vector<int> tokens;
  for (const Candidate& candidate : top_k(device(), logits, 3, 3, {}))
    tokens.push_back(candidate.token);
  EXPECT_EQ(tokens, (std::vector{2, 0, -1}));
}

// Loss scaling depends on seeing an overflow.
TEST_F(Twins, ALogitThatIsNotFiniteMakesTheLossSo) {
  for (const float bad : {NAN, INFINITY}) {
    const Tensor logits = device().upload(std::vector<float>{1, bad, 3}, 3);
    const Tensor losses = cross_entropy(device(), {logits, device().upload(Tokens{0}, 1)}).losses;
    EXPECT_FALSE(std::isfinite(device().download(losses)[0]));
    EXPECT_FALSE(
        std::isfinite(device().download(sum_each(device(), Summand::square, {logits}))[0]));
  }
}

TEST_F(Twins, EmbeddingBackwardSumsRunsOfAnyLength) {
  constexpr Index width = 8;
  const std::vector<Index> run_lengths{32, 32, 1, 31, 33, 64, 1200, 2, 65};
  Tokens ids;
  for (Index round = 0; round < 1200; ++round)
    for (Token id = 0; id < std::ssize(run_lengths); ++id)
      if (round < run_lengths[id]) ids.push_back(id);
  const Tensor dx = random_tensor(std::ssize(ids), width, 1);
  const Tensor d_table = random_tensor(std::ssize(run_lengths), width, 2);
  std::vector<float> expected = device().download(d_table);
  const std::vector<float> arriving = device().download(dx);
  for (std::size_t i = 0; i < arriving.size(); ++i)
    expected[ids[i / width] * width + i % width] += arriving[i];
  add_embedding_rows_backward(device(), dx, 0, model::pack_sequences(device(), {&ids}, {0}).words,
                              d_table);
  EXPECT_LT(relative_error(device().download(d_table), expected), 2e-6);
}

// A pipeline's cut falls between the two kernels, and must not change the run.
TEST_F(Twins, TheFusedNormGivesTheBitsOfItsTwoHalves) {
  constexpr Index tokens = 9, width = 4096;
  const Tokens words(tokens);
  const Dropout dropout{0.1F, 1, model::pack_sequences(device(), {&words}, {5}).dropout_keys};
  const Norm norm{random_tensor(1, width, 1), random_tensor(1, width, 2)};
  for (const DType type : {DType::f32, DType::bf16}) {
    const Tensor x = random_tensor(tokens, width, 3, type),
                 branch = random_tensor(tokens, width, 4, type);
    NormSaved saved;
    statistics = {};
    const Tensor fused = normalize(device(), norm, x, {branch, {dropout}}, saved);
    EXPECT_EQ(statistics.kernel_launches, 1);
    const Tensor sum = add_dropped(device(), x, branch, dropout);
    EXPECT_EQ(relative_error(fused, normalize(device(), norm, sum, {}, saved)), 0);
  }
}

TEST_F(Twins, SumsOverManyBandsAndChunksEqualAPlainLoop) {
  constexpr Index rows = 20'000, width = 8;
  const Tensor x = random_tensor(rows, width, 1), column_sums = device().zeros(1, width);
  std::vector<double> by_column(width);
  double squares = 0;
  const std::vector<float> values = device().download(x);
  for (Index i = 0; i < rows * width; ++i) {
    by_column[i % width] += values[i];
    squares += values[i] * values[i];
  }
  add_column_sums(device(), x, column_sums);
  EXPECT_LT(relative_error(device().download(column_sums), {by_column.begin(), by_column.end()}),
            2e-6);

  statistics = {};
  const Tensor sums = sum_each(device(), Summand::square, {{}, x, {}, x.carve(1, 1, 1), {}});
  EXPECT_EQ(statistics.kernel_launches, 2);
  const std::vector<float> found = device().download(sums);
  EXPECT_NEAR(found[1], squares, 1e-6 * squares);
  EXPECT_EQ(found, (std::vector<float>{0, found[1], 0, values[1] * values[1], 0}));
}

// These have no twins, and no training test uses them in every type.
TEST(PortableOnTheGpu, HeadScalesAndSquaredErrorFollowTheirFormulas) {
  const auto row = [](const std::vector<float>& values, DType type = DType::f32) {
    return converted(device(), device().upload(values, std::ssize(values)), type);
  };
  for (const DType type : {DType::f32, DType::bf16, DType::f16}) {
    const Tensor x = row({1, 2, 3, 4}, type), d_factors = row({10, 20});
    EXPECT_EQ(device().download(scale_heads(device(), row({2, -1}), x)),
              (std::vector<float>{2, 4, -3, -4}));
    scale_heads_backward(device(), x, x, d_factors);
    EXPECT_EQ(device().download(d_factors), (std::vector<float>{15, 45}));
  }
  const Tensor losses = device().empty(1, 2), slopes = device().empty(1, 2);
  squared_error(device(), row({1, 5}), row({2, 2}), losses, slopes);
  EXPECT_EQ(device().download(losses), (std::vector<float>{1, 9}));
  EXPECT_EQ(device().download(slopes), (std::vector<float>{-2, 6}));
}

}  // namespace
}  // namespace proa::testing
