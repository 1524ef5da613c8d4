// Copies, sums and scalings. Tensors may be views, and of any floating type unless stated.
#pragma once

#include "kernels/device.hpp"

namespace proa {

/// x = value. x is contiguous.
void fill(const Device& device, float value, const Tensor& x);

/// to = from. The two have one type, or one of them is fp32.
void copy(const Device& device, const Tensor& from, const Tensor& to);

/// `x` as a contiguous tensor of `type`: itself if it already is one.
Tensor converted(const Device& device, const Tensor& x, Element type);

/// to[rows[i]] = from[i]. rows: int32 [from.rows].
void scatter_rows(const Device& device, const Tensor& from, const Tensor& rows, const Tensor& to);

/// The rows from[rows[i]].
Tensor gather_rows(const Device& device, const Tensor& from, const Tensor& rows);

/// x[moves[i, 1]] = x[moves[i, 0]]. moves: int32 [count, 2]. No row is both read and written.
void move_rows(const Device& device, const Tensor& moves, const Tensor& x);

/// x[r, c] += bias[c]. bias: fp32.
void add_bias(const Device& device, const Tensor& bias, const Tensor& x);

/// total[c] += the sum of x[r, c] over rows. total: fp32.
void add_column_sums(const Device& device, const Tensor& x, const Tensor& total);

/// total = the sum of the squares of contiguous x. Both are fp32.
void sum_squares(const Device& device, const Tensor& x, const Tensor& total);

}  // namespace proa
