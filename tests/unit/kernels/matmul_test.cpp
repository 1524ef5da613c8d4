#include "kernels/ops/matmul.hpp"

#include <cmath>

#include "kernels/cpu/vector_level.hpp"
#include "kernels/ops/elementwise.hpp"
#include "kernels/ops/selftest.hpp"
#include "support/environment.hpp"
#include "support/plain_product.hpp"
#include "support/properties.hpp"

namespace proa::testing {
namespace {

using cpu::VectorLevel;

TEST(Matmul, EveryPathEqualsThePlainProduct) {
  // Each side is often just past a boundary of the tuned kernel's blocks.
  const auto side = [](Index most) {
    return *rc::gen::weightedOneOf<Index>(
        {{2, rc::gen::resize(100, rc::gen::inRange<Index>(1, 70))},
         {1, rc::gen::element<Index>(48, 49, 64, 65, 257, most)}});
  };
  EXPECT_TRUE(rc::check([&] {
    const ProductCase shape{side(800), side(1030), side(300), *rc::gen::inRange(0, 1 << 30)};
    RC_PRE(shape.rows * shape.depth * shape.columns < 4'000'000);
    const Matmul first = random_product(shape, DType::f32);
    const std::vector<float> expected = plain_product(first);
    matmul(device().portable(), first);
    RC_ASSERT(relative_error(device().download(first.c), expected) < 3e-6);
    for (const auto level : {VectorLevel::baseline, VectorLevel::avx2, VectorLevel::avx512}) {
      cpu::limit_vector_level(level);
      const Matmul product = random_product(shape, DType::f32);
      matmul(device(), product);
      RC_ASSERT(relative_error(device().download(product.c), expected) < 3e-6);
    }
  }));
}

TEST(Matmul, EveryArrangementEqualsThePlainProduct) {
  for (int variant = 0; variant < product_variants; ++variant) {
    for (const Device& on : {device(), device().portable()}) {
      const Matmul product = random_product({7, 37, 19, variant}, DType::f32);
      const std::vector<float> expected = plain_product(product);
      matmul(on, product);
      EXPECT_LT(relative_error(on.download(product.c), expected), 1e-6) << variant;
    }
  }
}

TEST(Matmul, LayersOfADeepProductAddUp) {
  for (const Index depth : {1024, 4099, 16390}) {
    for (int variant = 1; variant < product_variants; variant += 2) {
      const Matmul product = random_product({7, depth, 19, variant}, DType::f32);
      const std::vector<float> expected = plain_product(product);
      matmul(device(), product);
      EXPECT_LT(relative_error(device().download(product.c), expected), 3e-6) << variant;
    }
  }
}

TEST(Matmul, ManyTasksShareOnePackedFactor) {
  for (const Index depth : {40, 600}) {
    const Tensor a = random_tensor(1700, depth, 1), b = random_tensor(300, depth, 2);
    const Tensor ours = device().empty(1700, 300), twins = device().empty_like(ours);
    matmul(device(), {as_stored(a), transposed(b), ours});
    matmul(device().portable(), {as_stored(a), transposed(b), twins});
    EXPECT_LT(relative_error(ours, twins), 3e-6);
  }
}

TEST(Matmul, ARowsBitsDoNotDependOnHowManyRowsThereAre) {
  const Tensor x = random_tensor(400, 700, 1), w = random_tensor(131, 700, 2),
               bias = random_tensor(1, 131, 3);
  const Tensor all = device().empty(400, 131);
  matmul(device(), {as_stored(x), transposed(w), all, Write::replace, bias});
  for (const Index rows : {1, 7, 16, 33, 64, 90}) {
    const Tensor few = device().empty(rows, 131);
    matmul(device(), {as_stored(x.row_range(5, rows)), transposed(w), few, Write::replace, bias});
    EXPECT_EQ(relative_error(few, all.row_range(5, rows)), 0) << rows;
  }
}

TEST(Matmul, ReplacingReadsNothingOfTheResultAndWritesNothingBesideIt) {
  const Tensor a = random_tensor(13, 9, 1), b = random_tensor(9, 67, 2);
  const Tensor around = device().empty(14, 70);
  fill(device(), NAN, around);
  matmul(device(), {as_stored(a), as_stored(b), around.row_range(0, 13).column_range(1, 67)});
  const std::vector<float> values = device().download(around);
  for (Index i = 0; i < around.size(); ++i)
    ASSERT_EQ(std::isnan(values[i]), i / 70 == 13 || i % 70 == 0 || i % 70 > 67) << i;
}

TEST(Matmul, SixteenBitProductsEqualTheirTwinsAtEveryVectorLevel) {
  for (const auto level : {VectorLevel::baseline, VectorLevel::avx2, VectorLevel::avx512}) {
    cpu::limit_vector_level(level);
    for (const DType type : {DType::bf16, DType::f16})
      EXPECT_TRUE(check_matmul(device(), type).passed());
  }
}

}  // namespace
}  // namespace proa::testing
