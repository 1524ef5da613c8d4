#include "kernels/ops/elementwise.hpp"
#include "simulated.hpp"
#include "support/plain_product.hpp"

namespace proa::testing {
namespace {

using Cublas = Simulated;

void expect_right(const Device& on, const Matmul& product) {
  const std::vector<float> expected = plain_product(product);
  matmul(on, product);
  EXPECT_LT(relative_error(on.download(product.c), expected),
            product.c.type() == DType::f32 ? 1e-6 : 8e-3);
}

TEST_F(Cublas, GivesThePlainProductInEveryArrangementAndType) {
  for (const DType type : {DType::f32, DType::bf16, DType::f16}) {
    for (int variant = 0; variant < product_variants; ++variant) {
      SCOPED_TRACE(variant);
      Matmul product = random_product({7, 37, 19, variant}, type);
      expect_right(device(), product);
      product.c = random_tensor(7, 19, 9);
      expect_right(device(), product);
    }
  }
  EXPECT_EQ(statistics.cublas_fused_biases, 24);
  EXPECT_EQ(statistics.cublas_tf32_products, 0);
}

TEST_F(Cublas, APlanServesOnlyItsOwnShapeAndAlignment) {
  const Tensor wide = random_tensor(3, 128, 1), b = random_tensor(5, 2, 2),
               c = device().zeros(3, 2);
  for (int round = 0; round < 3; ++round)
    for (const Index first : {0, 64, 1})
      expect_right(device(), {as_stored(wide.column_range(first, 5)), as_stored(b), c,
                              Write::replace, random_tensor(1, 2, round + first)});
  EXPECT_EQ(statistics.cublas_heuristic_calls, 2);
}

TEST_F(Cublas, ABiasOfTheResultsTypeCostsNoLaunch) {
  for (const DType type : {DType::f32, DType::bf16}) {
    Matmul product{as_stored(random_tensor(4, 8, 1, type)),
                   as_stored(random_tensor(8, 16, 2, type)), device().empty(4, 16, type),
                   Write::replace, random_tensor(1, 16, 3)};
    product.cast_bias = converted(device(), product.bias, type);
    statistics = {};
    matmul(device(), product);
    EXPECT_EQ(statistics.kernel_launches, 0);
    EXPECT_EQ(statistics.cublas_fused_biases, 1);
  }
}

TEST_F(Cublas, TheBiasIsAddedApartIfNoKernelFusesIt) {
  settings.cublas_fuses_bias = false;
  for (const DType type : {DType::f32, DType::bf16, DType::f16})
    expect_right(device(), random_product({4, 6, 5, 8}, type));
  EXPECT_EQ(statistics.cublas_fused_biases, 0);
}

TEST_F(Cublas, AProductWithNo16BitKernelIsWidened) {
  settings.cublas_has_16_bit_kernels = false;
  for (const int variant : {1, 6, 11})
    expect_right(device(), random_product({3, 9, 5, variant}, DType::bf16));
}

TEST_F(Cublas, AProductThatIsRefusedOnlyAtItsLaunchIsWidenedToo) {
  settings.cublas_refuses_16_bit_launches = true;
  for (const int variant : {1, 6, 11})
    expect_right(device(), random_product({5, 9, 3, variant}, DType::bf16));
}

TEST_F(Cublas, Tf32IsOnlyForFp32AndOnlyWhenAsked) {
  for (const DType type : {DType::f32, DType::bf16})
    for (const bool tf32 : {false, true, false})
      expect_right(device().with({.tf32 = tf32}), random_product({2, 3, 4, 0}, type));
  EXPECT_EQ(statistics.cublas_tf32_products, 1);
}

}  // namespace
}  // namespace proa::testing
