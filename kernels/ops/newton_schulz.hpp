#pragma once

#include "kernels/runtime/device.hpp"

namespace proa {

/// Replaces the contiguous fp32 matrix x = U S V' by nearly U V', as Muon does. It divides x by its
/// Frobenius norm, and then repeats, `steps` times,
///
///     x = 3.4445 x + (-4.7750 A + 2.0315 A A) x        where A = x x'
///
/// The matmuls read operands of type `precision`.
void newton_schulz(const Device& device, const Tensor& x, Index steps, DType precision);

}  // namespace proa
