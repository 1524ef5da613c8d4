// Copies, sums and scalings. Tensors may be views, and of any floating type unless stated.
#pragma once

#include <vector>

#include "kernels/runtime/device.hpp"

namespace proa {

/// x = value. x is contiguous.
void fill(const Device& device, float value, const Tensor& x);

/// to = from. The two must have the same type, unless one of them is fp32.
void copy(const Device& device, const Tensor& from, const Tensor& to);

/// Returns `x` as a contiguous tensor of `type`. If `x` already is one, no copy is made.
Tensor converted(const Device& device, const Tensor& x, DType type);

/// to[rows[i]] = from[i]. rows: int32 [from.rows].
void scatter_rows(const Device& device, const Tensor& from, const Tensor& rows, const Tensor& to);

/// Returns a tensor whose row i is from[rows[i]].
Tensor gather_rows(const Device& device, const Tensor& from, const Tensor& rows);

/// x[moves[i, 1]] = x[moves[i, 0]]. moves: int32 [count, 2]. No row is both read and written.
void move_rows(const Device& device, const Tensor& moves, const Tensor& x);

/// x[r, c] += bias[c]. bias: fp32.
void add_bias(const Device& device, const Tensor& bias, const Tensor& x);

/// total[c] += the sum of x[r, c] over rows. total: fp32.
void add_column_sums(const Device& device, const Tensor& x, const Tensor& total);

// The remaining functions take lists of contiguous tensors, so that a GPU launches one kernel for
// the whole list.

struct Cast {
  Tensor from;  // fp32
  Tensor to;    // 16-bit, and of one type throughout a list
};

void cast_all(const Device& device, const std::vector<Cast>& casts);

enum class Summand { value, square };

/// Returns fp32 [tensors, 1]: the sum of each fp32 tensor's values, or of their squares. An absent
/// tensor gives zero.
Tensor sum_each(const Device& device, Summand summand, const std::vector<Tensor>& tensors);

}  // namespace proa
