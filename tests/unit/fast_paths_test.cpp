#include "train/fast_paths.hpp"

#include <cmath>

#include "environment.hpp"
#include "kernels/elementwise.hpp"

namespace proa::testing {
namespace {

TEST(StartUpCheck, AMismatchNamesTheKernelAndItsSetting) {
  TwinCheck check = check_attention(device(), Element::bf16, 16);
  require_passed(check, "compute.fused_attention", 3);
  for (const double error : {2 * check.tolerance, HUGE_VAL, double{NAN}}) {
    check.error = error;
    EXPECT_TRUE(refuses<Failure>([&] { require_passed(check, "compute.fused_attention", 3); },
                                 {"rank 3", "attention, bf16", "compute.fused_attention=false"}));
  }
}

TEST(ColumnSums, TheGpusLoopsEqualTheCpus) {
  for (const Index rows : {1, 32, 1001}) {
    const Tensor x = random_tensor(rows, 300, 1, Element::bf16).column_range(3, 270);
    const Tensor by_rows = random_tensor(1, 270, 2), by_columns = random_tensor(1, 270, 2);
    add_column_sums(device(), x, by_rows);
    add_column_sums(device().portable(), x, by_columns);
    EXPECT_LT(relative_error(by_columns, by_rows), 1e-6);
  }
}

}  // namespace
}  // namespace proa::testing
