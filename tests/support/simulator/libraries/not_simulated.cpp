// Functions that Kokkos links against, but that proa never makes it call. Their real signatures do
// not matter, so this file includes no CUDA header.
#include "support/simulator/fault.hpp"

#define NOT_SIMULATED(name) \
  extern "C" void name() { proa::simulator::fault("{} is not simulated", #name); }

NOT_SIMULATED(cudaCreateChannelDesc)
NOT_SIMULATED(cudaCreateTextureObject)
NOT_SIMULATED(cudaMallocManaged)
NOT_SIMULATED(cudaMemPrefetchAsync)
NOT_SIMULATED(cudaPointerGetAttributes)
