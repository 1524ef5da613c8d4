#pragma once

#include "kernels/runtime/device.hpp"

namespace proa {

/// An operand of a matmul, used either as stored or transposed.
struct MatmulOperand {
  Tensor matrix;
  bool transposed = false;

  Index rows() const { return transposed ? matrix.columns() : matrix.rows(); }
  Index columns() const { return transposed ? matrix.rows() : matrix.columns(); }
};

inline MatmulOperand as_stored(const Tensor& matrix) { return {matrix, false}; }
inline MatmulOperand transposed(const Tensor& matrix) { return {matrix, true}; }

/// Whether a matmul overwrites its result or accumulates into it.
enum class Write { replace, add };

/// c = a b + bias, or c += a b, accumulated in fp32. a: [m, k] and b: [k, n], of the same type.
/// c: [m, n], of that type or fp32. bias: fp32 [1, n], or absent.
struct Matmul {
  MatmulOperand a, b;
  Tensor c;
  Write write = Write::replace;
  Tensor bias = {};
  /// The bias in a 16-bit type, if the caller keeps such a copy. It saves a GPU a cast.
  Tensor cast_bias = {};

  Index depth() const { return a.columns(); }
};

void matmul(const Device& device, const Matmul& product);

/// Like `matmul`, but uses the vendor's library even where our own kernel is preferred. Benchmarks
/// use it as a baseline.
void library_matmul(const Device& device, const Matmul& product);

}  // namespace proa
