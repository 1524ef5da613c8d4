// The NCCL transport over a fake that logs its calls and is slow to finish each, as a non-blocking
// communicator may be.
#include <nccl.h>

#include <deque>

#include "../environment.hpp"
#include "kernels/cuda/gpu.hpp"

struct ncclComm {
  int polls_left = 2;
  ncclResult_t fault = ncclSuccess;
  bool gone = false;
};

namespace {

struct FakeNccl {
  std::deque<ncclComm> made;
  std::string calls;
  bool grouping = false;
  int waits = 0;
  void (*while_waiting)() = nullptr;
} fake;

ncclResult_t call(ncclComm_t ranks, const std::string& what) {
  EXPECT_FALSE(ranks->gone) << what;
  EXPECT_TRUE(fake.grouping || ranks->polls_left == 0) << what << " while a call is in progress";
  fake.calls += what + "; ";
  ranks->polls_left = 2;
  return fake.grouping ? ncclSuccess : ncclInProgress;
}

ncclResult_t remove(ncclComm_t ranks, const char* how) {
  EXPECT_FALSE(std::exchange(ranks->gone, true)) << how;
  fake.calls += fmt::format("{}; ", how);
  return ncclSuccess;
}

std::size_t bytes(size_t count, ncclDataType_t type) {
  return count * (type == ncclFloat32 ? 4 : 1);
}

}  // namespace

void proa::cuda::check_while_waiting(void (*throw_on_fault)()) {
  fake.while_waiting = throw_on_fault;
}

void* proa::cuda::begin_transfer() { return nullptr; }

std::function<void()> proa::cuda::end_transfer() {
  EXPECT_EQ(fake.made.back().polls_left, 0) << "the transfer is not yet in the stream";
  return [] { ++fake.waits; };
}

const char* ncclGetErrorString(ncclResult_t) { return "remote process exited"; }
const char* ncclGetLastError(ncclComm_t) { return "socket closed"; }
ncclResult_t ncclGetUniqueId(ncclUniqueId*) { return ncclSuccess; }
ncclResult_t ncclCommFinalize(ncclComm_t ranks) { return call(ranks, "finalize"); }
ncclResult_t ncclCommDestroy(ncclComm_t ranks) { return remove(ranks, "destroy"); }
ncclResult_t ncclCommAbort(ncclComm_t ranks) { return remove(ranks, "abort"); }

ncclResult_t ncclCommInitRankConfig(ncclComm_t* ranks, int, ncclUniqueId, int,
                                    ncclConfig_t* config) {
  EXPECT_EQ(config->blocking, 0);
  *ranks = &fake.made.emplace_back();
  return ncclInProgress;
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t ranks, ncclResult_t* state) {
  EXPECT_FALSE(ranks->gone);
  *state = ranks->polls_left > 0 && --ranks->polls_left > 0 ? ncclInProgress : ranks->fault;
  return ncclSuccess;
}

ncclResult_t ncclGroupStart() {
  fake.grouping = true;
  fake.calls += "[";
  return ncclSuccess;
}

ncclResult_t ncclGroupEnd() {
  fake.grouping = false;
  fake.calls += "] ";
  return ncclInProgress;
}

ncclResult_t ncclAllReduce(const void*, void*, size_t count, ncclDataType_t type, ncclRedOp_t how,
                           ncclComm_t ranks, cudaStream_t) {
  return call(ranks, fmt::format("{} {}", how == ncclSum ? "sum" : "other", bytes(count, type)));
}

ncclResult_t ncclReduceScatter(const void*, void*, size_t count, ncclDataType_t type, ncclRedOp_t,
                               ncclComm_t ranks, cudaStream_t) {
  return call(ranks, fmt::format("scatter {}", bytes(count, type)));
}

ncclResult_t ncclAllGather(const void*, void*, size_t count, ncclDataType_t type, ncclComm_t ranks,
                           cudaStream_t) {
  return call(ranks, fmt::format("gather {}", bytes(count, type)));
}

ncclResult_t ncclBroadcast(const void*, void*, size_t count, ncclDataType_t type, int root,
                           ncclComm_t ranks, cudaStream_t) {
  return call(ranks, fmt::format("broadcast {} from {}", bytes(count, type), root));
}

ncclResult_t ncclSend(const void*, size_t count, ncclDataType_t type, int peer, ncclComm_t ranks,
                      cudaStream_t) {
  return call(ranks, fmt::format("{} to {}", bytes(count, type), peer));
}

ncclResult_t ncclRecv(void*, size_t count, ncclDataType_t type, int peer, ncclComm_t ranks,
                      cudaStream_t) {
  return call(ranks, fmt::format("{} from {}", bytes(count, type), peer));
}

namespace proa::testing {
namespace {

TEST(NcclTransport, GroupsItsMessagesAndLetsEachCallSettle) {
  fake = {};
  const Tensor wide = device().empty(3, 5), narrow = device().empty(3, 5, Element::bf16);
  auto transport = make_nccl_transport({});
  transport->sum(wide).wait();
  transport->exchange({{narrow, 1}, {wide, 1}}, {{narrow, 2}}).wait();
  transport->broadcast(narrow, 3).wait();
  Request later = transport->sum_parts(wide);
  transport->gather_parts(narrow).wait();
  EXPECT_EQ(fake.waits, 4) << "kernels go on beside a transfer until it is waited for";
  later.wait();
  transport.reset();
  EXPECT_EQ(fake.calls,
            "sum 60; [30 to 1; 60 to 1; 30 from 2; ] broadcast 30 from 3; scatter 60; gather 30; "
            "finalize; destroy; ");
}

TEST(NcclTransport, AFaultDuringAWaitAbortsEveryCommunicatorOnce) {
  fake = {};
  {
    const auto sound = make_nccl_transport({}), lost = make_nccl_transport({});
    fake.while_waiting();
    fake.made.back().fault = ncclRemoteError;
    EXPECT_TRUE(refuses<Failure>(fake.while_waiting, {"remote process exited (socket closed)"}));
    EXPECT_TRUE(refuses<Failure>([&] { sound->sum(device().empty(1, 1)).wait(); }, {"aborted"}));
  }
  EXPECT_EQ(fake.calls, "[abort; abort; ] ");
}

TEST(NcclTransport, AnErrorElsewhereAbortsRatherThanWaitsForPeers) {
  fake = {};
  EXPECT_TRUE(refuses(
      [] {
        const auto transport = make_nccl_transport({});
        throw InputError("bad record");
      },
      {"bad record"}));
  EXPECT_EQ(fake.calls, "[abort; ] ");
}

}  // namespace
}  // namespace proa::testing
