#include "kernels/matmul.hpp"

#include "kernels/elementwise.hpp"
#include "kernels/matmul_paths.hpp"

namespace proa {
namespace {

Tensor widened(const Device& device, const Tensor& x) {
  return x.type() == Element::f32 ? x : converted(device, x, Element::f32);
}

// Products of 16-bit values are exact in fp32, so widening first gives what tensor cores give.
void matmul_in_fp32(const Device& device, const Factor& a, const Factor& b, const Tensor& c,
                    Write write) {
  const Factor left{widened(device, a.matrix), a.transposed};
  const Factor right{widened(device, b.matrix), b.transposed};
  const bool narrow = c.type() != Element::f32;
  const Tensor result =
      narrow && write == Write::replace ? device.empty(c.rows(), c.columns()) : widened(device, c);
#ifdef PROA_ONEDNN
  const auto multiply = device.fast_paths() ? cpu::matmul : portable::matmul;
#else
  const auto multiply = portable::matmul;
#endif
  multiply(left, right, result, write);
  if (narrow) copy(device, result, c);
}

}  // namespace

void matmul(const Device& device, const Factor& a, const Factor& b, const Tensor& c, Write write) {
  require(a.columns() == b.rows() && c.rows() == a.rows() && c.columns() == b.columns(),
          "the shapes of a product agree");
  if (c.size() == 0) return;
  if (a.columns() == 0) {
    if (write == Write::replace) fill(device, 0, c);
    return;
  }
#ifdef PROA_CUDA
  if (device.fast_paths()) return cuda::matmul(device, a, b, c, write);
#endif
  matmul_in_fp32(device, a, b, c, write);
}

}  // namespace proa
