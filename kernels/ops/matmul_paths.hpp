// The implementations behind `matmul`. None is ever called with an empty dimension.
#pragma once

#include "kernels/ops/matmul.hpp"

namespace proa {

using MatmulPath = void (*)(const Device&, const Matmul&);

/// Runs an fp32-only implementation, casting any 16-bit operands to fp32 and the result back.
void matmul_in_fp32(const Device& device, const Matmul& product, MatmulPath path);

namespace portable {
/// fp32 only.
void matmul(const Device& device, const Matmul& product);
}  // namespace portable

namespace cpu {
/// fp32 only.
void matmul(const Device& device, const Matmul& product);
/// The special case of `cpu::matmul` in which there are few rows, as in a decoding step.
bool has_few_rows(const Matmul& product);
void matmul_few_rows(const Device& device, const Matmul& product);
}  // namespace cpu

namespace onednn {
/// Whether the processor has matmul instructions for this 16-bit type.
bool is_native(DType type);
/// The operands must be fp32, or of a type for which `is_native` is true.
void matmul(const Device& device, const Matmul& product);
}  // namespace onednn

namespace cuda {
void matmul(const Device& device, const Matmul& product);
}  // namespace cuda

}  // namespace proa
