#include <cmath>

#include "attention_cases.hpp"
#include "kernels/cpu/vector_level.hpp"

namespace proa::testing {
namespace {

std::vector<Case> cases() {
  return {{{1, 7, 64, 513}, {1, 7, 64, 513}, 8, false},
          {{1, 7, 64, 513}, {1, 7, 64, 513}, 16, true},
          {{33, 2, 5}, {3, 70, 1}, 70, false}};
}

/// The definition, in double precision.
std::vector<float> plain_attention(const Case& shape, const Attention& a) {
  const auto q = device().download(a.q), k = device().download(a.k), v = device().download(a.v);
  const auto bias = device().download(a.bias);
  const Index size = shape.head_size, offsets = a.bias.columns();
  std::vector<float> output;
  Index query = 0, first_key = 0;
  for (std::size_t s = 0; s < shape.queries.size(); first_key += shape.keys[s++]) {
    for (Index i = 0; i < shape.queries[s]; ++i, ++query) {
      for (Index h = 0; h < heads; ++h) {
        std::vector<double> total(size);
        double sum = 0;
        for (Index j = 0; j < (shape.causal ? i + 1 : shape.keys[s]); ++j) {
          const Index key = ((first_key + j) * heads + h) * size;
          double score = bias[h * offsets + offsets / 2 + j - i];
          for (Index c = 0; c < size; ++c)
            score += 0.3 * q[(query * heads + h) * size + c] * k[key + c];
          const double weight = std::exp(score);
          sum += weight;
          for (Index c = 0; c < size; ++c) total[c] += weight * v[key + c];
        }
        for (const double value : total) output.push_back(static_cast<float>(value / sum));
      }
    }
  }
  return output;
}

TEST(Attention, BothPathsEqualTheDefinition) {
  for (const Case& shape : cases()) {
    const Attention attention = attention_for(shape, 0);
    const std::vector<float> expected = plain_attention(shape, attention);
    for (const Device& on : {device(), device().portable()})
      EXPECT_LT(relative_error(on.download(attend(on, attention).output), expected), 3e-6);
  }
}

TEST(Attention, TheTiledKernelEqualsItsTwinAtEveryVectorLevel) {
  using cpu::VectorLevel;
  for (const auto& [type, tolerance] : {std::pair{Element::f32, 1e-5}, {Element::bf16, 1e-2}}) {
    for (const Case& shape : cases()) {
      const Attention attention = attention_for(shape, 0.25F, type);
      const std::vector<Tensor> expected = forward_and_backward(device().portable(), attention);
      for (const auto level : {VectorLevel::baseline, VectorLevel::avx2, VectorLevel::avx512}) {
        cpu::limit_vector_level(level);
        const std::vector<Tensor> actual = forward_and_backward(device(), attention);
        for (std::size_t i = 0; i < actual.size(); ++i)
          EXPECT_LT(relative_error(actual[i], expected[i]), tolerance) << "result " << i;
      }
    }
  }
}

}  // namespace
}  // namespace proa::testing
