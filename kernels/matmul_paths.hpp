// The implementations behind `matmul`. All get products with no empty dimension.
#pragma once

#include "kernels/matmul.hpp"

namespace proa {

namespace portable {
/// fp32 only.
void matmul(const Factor& a, const Factor& b, const Tensor& c, Write write);
}  // namespace portable

namespace cpu {
/// fp32 only, by oneDNN.
void matmul(const Factor& a, const Factor& b, const Tensor& c, Write write);
}  // namespace cpu

namespace cuda {
void matmul(const Device& device, const Factor& a, const Factor& b, const Tensor& c, Write write);
}  // namespace cuda

}  // namespace proa
