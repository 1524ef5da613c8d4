// What main.cpp sets up for all tests. Suites named Parallel* run under mpirun, and the others
// alone.
#pragma once

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "base/errors.hpp"
#include "parallel/compute_context.hpp"

namespace proa::testing {

const parallel::ComputeContext& context();
const parallel::Communicator& world();
inline Device device() { return context().device(); }

std::string data_file(const std::string& name);
/// A path in a folder that all ranks share, and that is removed at the end.
std::string scratch_file(const std::string& name);

Tensor random_tensor(Index rows, Index columns, std::uint64_t key, DType type = DType::f32);

/// The largest difference, over the largest magnitude in `expected`. Infinite for a NaN.
double relative_error(const std::vector<float>& actual, const std::vector<float>& expected);
double relative_error(const Tensor& actual, const Tensor& expected);

/// Passes if `work` throws an `Error` whose message holds all of `parts`.
template <class Error = InputError, class Work>
::testing::AssertionResult refuses(const Work& work, const std::vector<std::string>& parts) {
  try {
    work();
  } catch (const Error& error) {
    for (const std::string& part : parts)
      if (std::string(error.what()).find(part) == std::string::npos)
        return ::testing::AssertionFailure() << "'" << part << "' is not in: " << error.what();
    return ::testing::AssertionSuccess();
  }
  return ::testing::AssertionFailure() << "nothing was refused";
}

}  // namespace proa::testing
