// The implementations behind `matmul`. All get products with no empty dimension.
#pragma once

#include "kernels/ops/matmul.hpp"

namespace proa {

using MatmulPath = void (*)(const Device&, const Matmul&);

/// Widens 16-bit tensors around a path.
void matmul_in_fp32(const Device& device, const Matmul& product, MatmulPath path);

namespace portable {
/// fp32 only.
void matmul(const Device& device, const Matmul& product);
}  // namespace portable

namespace cpu {
/// fp32 only.
void matmul(const Device& device, const Matmul& product);
/// The part of that for the products of a decoding step.
bool has_few_rows(const Matmul& product);
void matmul_few_rows(const Device& device, const Matmul& product);
}  // namespace cpu

namespace onednn {
/// Whether the processor has instructions for products of this 16-bit type.
bool is_native(DType type);
/// Of fp32, or of a native type.
void matmul(const Device& device, const Matmul& product);
}  // namespace onednn

namespace cuda {
void matmul(const Device& device, const Matmul& product);
}  // namespace cuda

}  // namespace proa
