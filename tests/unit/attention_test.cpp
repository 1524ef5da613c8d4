#include "kernels/attention.hpp"

#include <algorithm>
#include <cmath>

#include "environment.hpp"
#include "kernels/cpu/vector_level.hpp"
#include "model/batch.hpp"

namespace proa::testing {
namespace {

constexpr Index heads = 2;

struct Case {
  std::vector<Index> queries, keys;
  Index head_size;
  bool causal;
};

std::vector<Case> cases() {
  return {{{1, 7, 64, 513}, {1, 7, 64, 513}, 8, false},
          {{1, 7, 64, 513}, {1, 7, 64, 513}, 16, true},
          {{33, 2, 5}, {3, 70, 1}, 70, false}};
}

Packed pack(const std::vector<Index>& lengths) {
  std::vector<Tokens> words;
  std::vector<const Tokens*> sequences;
  for (const Index length : lengths) words.emplace_back(length);
  for (const Tokens& sequence : words) sequences.push_back(&sequence);
  return pack_sequences(device(), sequences, {lengths.begin(), lengths.end()});
}

Attention attention_for(const Case& shape, float dropout, Element type = Element::f32) {
  const Packed queries = pack(shape.queries), keys = pack(shape.keys);
  const Index width = heads * shape.head_size;
  const Tensor kv = random_tensor(keys.tokens, 2 * width, 2, type);
  return {.q = random_tensor(queries.tokens, width, 1, type),
          .k = kv.column_range(0, width),
          .v = kv.column_range(width, width),
          .queries = queries.sequences,
          .keys = keys.sequences,
          .heads = heads,
          .scale = 0.3F,
          .causal = shape.causal,
          .bias = random_tensor(heads, 2 * std::max(queries.reach, keys.reach) - 1, 3),
          .dropout = {dropout, 11, queries.dropout_keys, 4}};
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

std::vector<Tensor> forward_and_backward(const Device& on, const Attention& a) {
  const Attended attended = attend(on, a);
  const AttentionGradients d{on.empty_like(a.q), on.empty_like(a.k), on.empty_like(a.v),
                             on.empty_like(a.bias)};
  attend_backward(on, a, attended, random_tensor(a.q.rows(), a.q.columns(), 4, a.q.type()), d);
  return {attended.output, attended.log_sums, d.dq, d.dk, d.dv, d.d_bias};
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
