#include "parallel/communication_time.hpp"

#include "kernels/cuda/gpu.hpp"

namespace proa::parallel {
namespace {

double seconds_on_host = 0;

}  // namespace

double seconds_communicating() {
#ifdef PROA_CUDA
  return seconds_on_host + cuda::seconds_waiting_for_transfers();
#else
  return seconds_on_host;
#endif
}

Communicating::~Communicating() { seconds_on_host += clock_.seconds(); }

}  // namespace proa::parallel
