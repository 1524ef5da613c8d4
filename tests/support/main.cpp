#include <unistd.h>

#include <cmath>
#include <cstdlib>
#include <filesystem>

#include "kernels/ops/elementwise.hpp"
#include "kernels/ops/random_normal.hpp"
#include "parallel/job.hpp"
#include "support/environment.hpp"

namespace proa::testing {
namespace {

const parallel::ComputeContext* the_context = nullptr;
const parallel::Communicator* the_world = nullptr;
std::string scratch_folder;

}  // namespace

const parallel::ComputeContext& context() { return *the_context; }
const parallel::Communicator& world() { return *the_world; }
std::string data_file(const std::string& name) { return PROA_TEST_DATA "/" + name; }
std::string scratch_file(const std::string& name) { return scratch_folder + "/" + name; }

Tensor random_tensor(Index rows, Index columns, std::uint64_t key, DType type) {
  const Tensor values = device().empty(rows, columns);
  fill_normal(device(), key, 1, 0, columns, values);
  return converted(device(), values, type);
}

double relative_error(const std::vector<float>& actual, const std::vector<float>& expected) {
  if (actual.size() != expected.size()) return HUGE_VAL;
  double error = 0, largest = 0;
  for (std::size_t i = 0; i < actual.size(); ++i) {
    if (std::isnan(actual[i] - expected[i])) return HUGE_VAL;
    error = std::max<double>(error, std::abs(actual[i] - expected[i]));
    largest = std::max<double>(largest, std::abs(expected[i]));
  }
  return error == 0 ? 0 : error / largest;
}

double relative_error(const Tensor& actual, const Tensor& expected) {
  return relative_error(device().download(actual), device().download(expected));
}

}  // namespace proa::testing

int main(int count, char** words) {
  using namespace proa::testing;
  setenv("RC_PARAMS", "seed=1 max_success=60", 0);
  const proa::parallel::Job job;
  const proa::parallel::ComputeContext context(job.world());
  the_context = &context;
  the_world = &job.world();

  scratch_folder = std::filesystem::temp_directory_path() / fmt::format("proa-tests-{}", getpid());
  job.world().broadcast(scratch_folder);
  job.world().on_first_rank([] { std::filesystem::create_directories(scratch_folder); });

  GTEST_FLAG_SET(filter, job.world().size() > 1 ? "Parallel*" : "-Parallel*");
  testing::InitGoogleTest(&count, words);
  const int status = RUN_ALL_TESTS();
  job.world().max(0);  // no rank is still using the folder
  job.world().on_first_rank([] { std::filesystem::remove_all(scratch_folder); });
  return status;
}
