#pragma once

#include "kernels/device.hpp"

namespace proa {

/// A factor of a product, as stored or transposed.
struct Factor {
  Tensor matrix;
  bool transposed = false;

  Index rows() const { return transposed ? matrix.columns() : matrix.rows(); }
  Index columns() const { return transposed ? matrix.rows() : matrix.columns(); }
};

inline Factor as_stored(const Tensor& matrix) { return {matrix, false}; }
inline Factor transposed(const Tensor& matrix) { return {matrix, true}; }

enum class Write { replace, add };

/// c = a b, or c += a b, summed in fp32. a: [m, k] and b: [k, n], of one type.
/// c: [m, n], of that type or fp32.
void matmul(const Device& device, const Factor& a, const Factor& b, const Tensor& c,
            Write write = Write::replace);

}  // namespace proa
