// Helpers that the self-tests share.
#pragma once

#include <functional>

#include "kernels/ops/dropout.hpp"
#include "kernels/ops/selftest.hpp"

namespace proa {

/// Starts a check with zero error, and a tolerance of a few rounding errors of `type`.
TwinCheck start_check(const std::string& name, DType type);

/// Returns normally distributed values that depend only on `key`.
Tensor random_matrix(const Device& device, Index rows, Index columns, DType type,
                     std::uint64_t key);

/// Like `random_matrix`, but returns a strided view, such as the layers pass to kernels.
Tensor random_view(const Device& device, Index rows, Index columns, DType type, std::uint64_t key);

Dropout random_dropout(const Device& device, float rate, Index tokens);

/// Runs `work` with the fast paths and without, and raises the check's error to the largest
/// difference between their results. Absent results are skipped.
void compare_twins(const Device& device, TwinCheck& check,
                   const std::function<std::vector<Tensor>(const Device&)>& work);

}  // namespace proa
