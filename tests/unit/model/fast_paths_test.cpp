#include "model/fast_paths.hpp"

#include <cmath>

#include "support/environment.hpp"

namespace proa::testing {
namespace {

TEST(StartUpCheck, AMismatchNamesTheKernelAndItsSetting) {
  TwinCheck check = check_attention(device(), DType::bf16, 16);
  model::require_passed(check, "compute.fused_attention", 3);
  for (const double error : {2 * check.tolerance, HUGE_VAL, double{NAN}}) {
    check.error = error;
    EXPECT_TRUE(
        refuses<Failure>([&] { model::require_passed(check, "compute.fused_attention", 3); },
                         {"rank 3", "attention, bf16", "compute.fused_attention=false"}));
  }
}

}  // namespace
}  // namespace proa::testing
