#include "train/fast_paths.hpp"

#include <cmath>

#include "environment.hpp"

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

}  // namespace
}  // namespace proa::testing
