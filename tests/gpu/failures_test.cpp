// What a real GPU or network can do to a job.
#include "kernels/ops/elementwise.hpp"
#include "kernels/ops/random_normal.hpp"
#include "kernels/runtime/backend.hpp"
#include "simulated.hpp"
#include "support/simulator/device_memory.hpp"

namespace proa::testing {
namespace {

using Failures = Simulated;

TEST_F(Failures, ARefusedLaunchNamesItsKernel) {
  const Tensor x = random_tensor(3, 8, 1), y = device().empty(3, 8);
  settings.refuses_launches = true;
  const auto is_reported = [](const char* kernel, const std::function<void()>& work) {
    return refuses<std::runtime_error>(work,
                                       {"launching the kernel", kernel, "too many resources"});
  };
  EXPECT_TRUE(is_reported("fill_normal", [&] { fill_normal(device(), 1, 1, 0, 8, x); }))
      << "by rows";
  EXPECT_TRUE(is_reported("fill", [&] { fill(device(), 1, x); })) << "by elements";
  EXPECT_TRUE(is_reported("copy_rows", [&] { copy(device(), x, y); })) << "a CUDA twin";
}

TEST_F(Failures, ThePoolLeavesMemoryForCublasAndNccl) {
  const auto free = static_cast<Index>(simulator::free_device_bytes());
  EXPECT_EQ(backend::allocate(free - (100 << 20)), nullptr);
  std::byte* nearly_all = backend::allocate(free - (1 << 30));
  EXPECT_NE(nearly_all, nullptr);
  backend::release(nearly_all);
}

TEST_F(Failures, ALostPeerAbortsEveryCommunicatorOnceDuringAWait) {
  {
    const auto first = parallel::make_nccl_transport({}),
               second = parallel::make_nccl_transport({});
    first->all_reduce({device().zeros(1, 1)}).wait();
    settings.nccl_loses_peer = true;
    EXPECT_TRUE(refuses<Failure>([] { device().synchronize(); },
                                 {"remote process exited (socket closed)"}));
    EXPECT_TRUE(
        refuses<Failure>([&] { second->all_reduce({device().zeros(1, 1)}).wait(); }, {"aborted"}));
  }
  EXPECT_EQ(statistics.nccl_aborts, 2);
  EXPECT_EQ(statistics.nccl_orderly_ends, 0);
  device().synchronize();  // the GPU itself is still usable
}

TEST_F(Failures, AnErrorElsewhereAbortsNcclRatherThanWaitsForPeers) {
  parallel::make_nccl_transport({});
  EXPECT_EQ(statistics.nccl_orderly_ends, 1);
  const auto fail = [] {
    const auto transport = parallel::make_nccl_transport({});
    throw InputError("bad record");
  };
  EXPECT_TRUE(refuses(fail, {"bad record"}));
  EXPECT_EQ(statistics.nccl_aborts, 1);
}

}  // namespace
}  // namespace proa::testing
