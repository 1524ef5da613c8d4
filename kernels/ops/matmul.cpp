#include "kernels/ops/matmul.hpp"

#include "kernels/ops/elementwise.hpp"
#include "kernels/ops/matmul_paths.hpp"
#include "kernels/runtime/profile.hpp"

namespace proa {
namespace {

Tensor widened(const Device& device, const Tensor& x) {
  return x.type() == DType::f32 ? x : converted(device, x, DType::f32);
}

const char* name_of(const Matmul& product) {
  if (product.a.transposed) return "matmul: weight gradients";
  return product.b.transposed ? "matmul: forward" : "matmul: input gradients";
}

}  // namespace

// The product of two 16-bit values is exact in fp32, so casting to fp32 first gives what tensor
// cores give.
void matmul_in_fp32(const Device& device, const Matmul& product, MatmulPath path) {
  const Tensor& c = product.c;
  const bool has_16_bit_result = c.type() != DType::f32;
  Matmul wide = product;
  wide.a.matrix = widened(device, product.a.matrix);
  wide.b.matrix = widened(device, product.b.matrix);
  wide.c = has_16_bit_result && product.write == Write::replace
               ? device.empty(c.rows(), c.columns())
               : widened(device, c);
  path(device, wide);
  if (has_16_bit_result) copy(device, wide.c, c);
}

void matmul(const Device& device, const Matmul& product) {
  const auto& [a, b, c, write, bias, cast_bias] = product;
  require(a.columns() == b.rows() && c.rows() == a.rows() && c.columns() == b.columns(),
          "the shapes of a product agree");
  require(!bias || write == Write::replace, "a product with a bias replaces its result");
  if (c.size() == 0) return;
  if (product.depth() == 0) {
    if (write == Write::replace) fill(device, 0, c);
    if (bias) add_bias(device, bias, c);
    return;
  }
  const Timed timed(name_of(product), computes(2 * c.size() * product.depth()));
  if (!device.fast_paths().matmul) return matmul_in_fp32(device, product, portable::matmul);
#ifdef PROA_CUDA
  cuda::matmul(device, product);
#else
#ifdef PROA_ONEDNN
  if (onednn::is_native(a.matrix.type())) return onednn::matmul(device, product);
#endif
  matmul_in_fp32(device, product, cpu::matmul);
#endif
}

void library_matmul(const Device& device, const Matmul& product) {
#ifdef PROA_ONEDNN
  if (product.a.matrix.type() == DType::f32) return onednn::matmul(device, product);
#endif
  matmul(device, product);
}

}  // namespace proa
