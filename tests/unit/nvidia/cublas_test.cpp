#include "../plain_product.hpp"
#include "fake_cublas.hpp"
#include "kernels/elementwise.hpp"
#include "kernels/matmul_paths.hpp"

namespace proa::testing {
namespace {

void expect_right(const Device& on, const Product& product) {
  const std::vector<float> expected = plain_product(product);
  cuda::matmul(on, product);
  EXPECT_LT(relative_error(on.download(product.c), expected),
            product.c.type() == Element::f32 ? 1e-6 : 8e-3);
}

TEST(CublasArguments, GiveThePlainProductInEveryArrangementAndType) {
  fake_cublas = {};
  for (const Element type : {Element::f32, Element::bf16, Element::f16}) {
    for (int variant = 0; variant < product_variants; ++variant) {
      SCOPED_TRACE(variant);
      Product product = random_product({7, 37, 19, variant}, type);
      expect_right(device(), product);
      product.c = random_tensor(7, 19, 9);
      expect_right(device(), product);
    }
  }
  EXPECT_EQ(fake_cublas.fused_biases, 24);
  EXPECT_EQ(fake_cublas.tf32_products, 0);
}

TEST(CublasArguments, APlanServesOnlyItsOwnShapeAndAlignment) {
  fake_cublas = {};
  const Tensor wide = random_tensor(3, 128, 1), b = random_tensor(5, 2, 2),
               c = device().empty(3, 2);
  for (int round = 0; round < 3; ++round)
    for (const Index first : {0, 64, 1})
      expect_right(device(), {as_stored(wide.column_range(first, 5)), as_stored(b), c,
                              Write::replace, random_tensor(1, 2, round + first)});
  EXPECT_EQ(fake_cublas.heuristic_calls, 2);
}

TEST(CublasArguments, TheBiasIsAddedApartIfNoKernelFusesIt) {
  fake_cublas = {.can_fuse_bias = false};
  expect_right(device(), random_product({4, 6, 5, 8}, Element::f32));
  EXPECT_EQ(fake_cublas.fused_biases, 0);
}

TEST(CublasArguments, AProductWithNoNarrowKernelIsWidened) {
  fake_cublas = {.has_narrow_kernels = false};
  for (const int variant : {1, 6, 11})
    expect_right(device(), random_product({3, 9, 5, variant}, Element::bf16));
}

TEST(CublasArguments, Tf32IsOnlyForFp32AndOnlyWhenAsked) {
  fake_cublas = {};
  for (const Element type : {Element::f32, Element::bf16})
    for (const bool tf32 : {false, true, false})
      expect_right(device().with({.tf32 = tf32}), random_product({2, 3, 4, 0}, type));
  EXPECT_EQ(fake_cublas.tf32_products, 1);
}

}  // namespace
}  // namespace proa::testing
