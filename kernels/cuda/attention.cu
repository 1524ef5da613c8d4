#include "kernels/attention_paths.hpp"
#include "kernels/cuda/attention/launch.hpp"
#include "kernels/cuda/instructions.cuh"

namespace proa::cuda {

bool has_attention_kernels() {
  // The version of the code that would run, which may be older than the GPU.
  static const bool compiled = [] {
    cudaFuncAttributes kernel{};
    check(cudaFuncGetAttributes(&kernel, run_blocks<Forward<RealGpu, portable::Bf16, 64>>),
          "finding code for this GPU in the build");
    return kernel.ptxVersion >= 80;
  }();
  return compiled;
}

void attend(const Device& device, const Attention& attention, const Attended& attended) {
  launch_forward<RealGpu>(device, attention, attended);
}

void attend_backward(const Device& device, const Attention& attention, const Attended& attended,
                     const Tensor& d_output, const AttentionGradients& gradients) {
  launch_backward<RealGpu>(device, attention, attended, d_output, gradients);
}

}  // namespace proa::cuda
