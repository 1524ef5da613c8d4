// NCCL's interface, for non-blocking communicators. As with the real ones, a call's work reaches
// its stream only once `ncclCommGetAsyncError` has stopped answering "in progress".
#include <mpi.h>
#include <nccl.h>

#include <cstdlib>
#include <cstring>
#include <set>
#include <utility>

#include "support/simulator/fault.hpp"
#include "support/simulator/libraries/nccl_group.hpp"
#include "support/simulator/settings.hpp"

using namespace proa::simulator;

struct ncclComm {
  std::string name;
  /// The members' ranks in MPI_COMM_WORLD.
  std::vector<int> members;
  std::vector<NcclCall> unlaunched;
  int polls_until_settled = 0;
  bool has_ended = false;
};

namespace {

/// The contents of a ncclUniqueId.
struct Identity {
  int founder;
  int serial;
};

struct Group {
  int depth = 0;
  ncclComm_t communicator = nullptr;
};

Group group;

ncclResult_t stay_in_progress(ncclComm_t communicator) {
  communicator->polls_until_settled = 2;
  return ncclInProgress;
}

void require_usable(ncclComm_t communicator) {
  if (communicator->has_ended) fault("an NCCL communicator is used after its end");
  if (communicator->polls_until_settled > 0)
    fault("an NCCL call is made while the one before is still in progress");
}

void require_ordered_launches(cudaStream_t stream) {
  static std::set<cudaStream_t> used;
  used.insert(stream);
  const char* ordered = std::getenv("NCCL_LAUNCH_ORDER_IMPLICIT");
  if (used.size() > 1 && !(ordered && std::string_view(ordered) == "1"))
    fault("NCCL could hang: it runs on several streams without NCCL_LAUNCH_ORDER_IMPLICIT=1");
}

ncclResult_t submit(ncclComm_t communicator, NcclCall call) {
  require_usable(communicator);
  require_ordered_launches(call.stream);
  call.description += fmt::format(", {} bytes, on {}", call.piece_bytes, communicator->name);
  communicator->unlaunched.push_back(std::move(call));
  if (group.depth == 0) return stay_in_progress(communicator);
  if (group.communicator && group.communicator != communicator)
    fault("a group over several communicators is not simulated");
  group.communicator = communicator;
  return ncclSuccess;
}

std::size_t bytes_of(std::size_t count, ncclDataType_t type) {
  if (type == ncclBfloat16 || type == ncclFloat16) return 2 * count;
  if (type != ncclFloat32 && type != ncclUint8) fault("NCCL's type {} is not simulated", int{type});
  return count * (type == ncclFloat32 ? 4 : 1);
}

/// A call in which every member sends its input to every member.
NcclCall collective(const std::string& name, const void* input, void* output, std::size_t bytes,
                    ncclComm_t communicator, cudaStream_t stream) {
  return {.description = name,
          .partners = communicator->members,
          .stream = stream,
          .piece_bytes = bytes,
          .targets = communicator->members,
          .input = address_of(input),
          .sources = communicator->members,
          .output = address_of(output)};
}

NcclCall summing(NcclCall call, ncclDataType_t type, ncclRedOp_t reduction) {
  if (type == ncclUint8 || reduction != ncclSum) fault("only floating sums are simulated");
  call.description += fmt::format(" of type {}", int{type});
  call.sums = true;
  if (type != ncclFloat32) call.half = type == ncclBfloat16 ? HalfFormat::bf16 : HalfFormat::f16;
  return call;
}

NcclCall message(int from, int to, std::size_t bytes, cudaStream_t stream) {
  return {.description = fmt::format("message from rank {} to rank {}", from, to),
          .partners = {from == world_rank() ? to : from},
          .stream = stream,
          .piece_bytes = bytes};
}

/// Every member tells the founder its place, and the founder tells each of them all the places.
std::vector<int> find_members(const Identity& identity, int size, int place) {
  const int place_tag = 2000 + 2 * identity.serial, members_tag = place_tag + 1;
  std::vector<int> members(size);
  if (world_rank() != identity.founder) {
    MPI_Sendrecv(&place, 1, MPI_INT, identity.founder, place_tag, members.data(), size, MPI_INT,
                 identity.founder, members_tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return members;
  }
  members.at(place) = identity.founder;
  for (int joined = 1; joined < size; ++joined) {
    MPI_Status status;
    MPI_Recv(&place, 1, MPI_INT, MPI_ANY_SOURCE, place_tag, MPI_COMM_WORLD, &status);
    members.at(place) = status.MPI_SOURCE;
  }
  for (const int member : members)
    if (member != identity.founder)
      MPI_Send(members.data(), size, MPI_INT, member, members_tag, MPI_COMM_WORLD);
  return members;
}

ncclResult_t end(ncclComm_t communicator, int& count) {
  if (std::exchange(communicator->has_ended, true)) fault("an NCCL communicator is ended twice");
  ++count;
  return ncclSuccess;
}

}  // namespace

const char* ncclGetErrorString(ncclResult_t /*result*/) { return "remote process exited"; }
const char* ncclGetLastError(ncclComm_t /*communicator*/) { return "socket closed"; }

ncclResult_t ncclGetVersion(int* version) {
  *version = NCCL_VERSION_CODE;
  return ncclSuccess;
}

ncclResult_t ncclGetUniqueId(ncclUniqueId* id) {
  static int serial = 0;
  const Identity identity{world_rank(), serial++};
  std::memcpy(id->internal, &identity, sizeof identity);
  return ncclSuccess;
}

ncclResult_t ncclCommInitRankConfig(ncclComm_t* communicator, int size, ncclUniqueId id, int rank,
                                    ncclConfig_t* config) {
  if (config->blocking != 0) fault("only non-blocking NCCL communicators are simulated");
  Identity identity{};
  std::memcpy(&identity, id.internal, sizeof identity);
  *communicator = new ncclComm{fmt::format("communicator {}.{}", identity.founder, identity.serial),
                               find_members(identity, size, rank)};
  return stay_in_progress(*communicator);
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t communicator, ncclResult_t* state) {
  if (communicator->has_ended) fault("an NCCL communicator is used after its end");
  int& polls = communicator->polls_until_settled;
  if (polls > 0 && --polls == 0 && !communicator->unlaunched.empty())
    run_nccl_group(std::exchange(communicator->unlaunched, {}));
  *state =
      polls > 0 ? ncclInProgress : (settings().nccl_loses_peer ? ncclRemoteError : ncclSuccess);
  return ncclSuccess;
}

ncclResult_t ncclCommFinalize(ncclComm_t communicator) {
  require_usable(communicator);
  return stay_in_progress(communicator);
}

ncclResult_t ncclCommDestroy(ncclComm_t communicator) {
  require_usable(communicator);
  return end(communicator, statistics().nccl_orderly_ends);
}

ncclResult_t ncclCommAbort(ncclComm_t communicator) {
  return end(communicator, statistics().nccl_aborts);
}

ncclResult_t ncclGroupStart() {
  ++group.depth;
  return ncclSuccess;
}

ncclResult_t ncclGroupEnd() {
  if (--group.depth > 0 || !group.communicator) return ncclSuccess;
  return stay_in_progress(std::exchange(group.communicator, nullptr));
}

ncclResult_t ncclAllReduce(const void* input, void* output, size_t count, ncclDataType_t type,
                           ncclRedOp_t reduction, ncclComm_t communicator, cudaStream_t stream) {
  const NcclCall call =
      collective("all-reduce", input, output, bytes_of(count, type), communicator, stream);
  return submit(communicator, summing(call, type, reduction));
}

ncclResult_t ncclReduceScatter(const void* input, void* output, size_t count, ncclDataType_t type,
                               ncclRedOp_t reduction, ncclComm_t communicator,
                               cudaStream_t stream) {
  NcclCall call =
      collective("reduce-scatter", input, output, bytes_of(count, type), communicator, stream);
  call.scatters = true;
  return submit(communicator, summing(call, type, reduction));
}

ncclResult_t ncclAllGather(const void* input, void* output, size_t count, ncclDataType_t type,
                           ncclComm_t communicator, cudaStream_t stream) {
  return submit(communicator, collective("all-gather", input, output, bytes_of(count, type),
                                         communicator, stream));
}

ncclResult_t ncclBroadcast(const void* input, void* output, size_t count, ncclDataType_t type,
                           int root, ncclComm_t communicator, cudaStream_t stream) {
  const int sender = communicator->members.at(root);
  NcclCall call = collective(fmt::format("broadcast from rank {}", sender), input, output,
                             bytes_of(count, type), communicator, stream);
  call.sources = {sender};
  if (sender != world_rank()) call.targets.clear();
  return submit(communicator, call);
}

ncclResult_t ncclSend(const void* input, size_t count, ncclDataType_t type, int peer,
                      ncclComm_t communicator, cudaStream_t stream) {
  NcclCall call =
      message(world_rank(), communicator->members.at(peer), bytes_of(count, type), stream);
  call.targets = call.partners;
  call.input = address_of(input);
  return submit(communicator, call);
}

ncclResult_t ncclRecv(void* output, size_t count, ncclDataType_t type, int peer,
                      ncclComm_t communicator, cudaStream_t stream) {
  NcclCall call =
      message(communicator->members.at(peer), world_rank(), bytes_of(count, type), stream);
  call.sources = call.partners;
  call.output = address_of(output);
  return submit(communicator, call);
}
