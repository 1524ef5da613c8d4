// What the self-tests share.
#pragma once

#include <functional>

#include "kernels/ops/dropout.hpp"
#include "kernels/ops/selftest.hpp"

namespace proa {

/// A check with no error yet, which allows a few roundings of the type.
TwinCheck start_check(const std::string& name, DType type);

/// Normal values that depend only on `key`.
Tensor random_matrix(const Device& device, Index rows, Index columns, DType type,
                     std::uint64_t key);

/// The same as a view with a stride of its own, as the layers make them.
Tensor random_view(const Device& device, Index rows, Index columns, DType type, std::uint64_t key);

Dropout random_dropout(const Device& device, float rate, Index tokens);

/// Runs `work` with the fast paths and without, and raises the check's error to the largest
/// difference between their results. Absent results are skipped.
void compare_twins(const Device& device, TwinCheck& check,
                   const std::function<std::vector<Tensor>(const Device&)>& work);

}  // namespace proa
