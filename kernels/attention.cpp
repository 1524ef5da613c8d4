#include "kernels/attention.hpp"

#include "kernels/attention_paths.hpp"

namespace proa {

Attended attend(const Device& device, const Attention& attention) {
  Attended attended{device.empty_like(attention.q),
                    device.empty(attention.q.rows(), attention.heads)};
#ifndef PROA_CUDA
  // The tiled kernel repacks the keys, which does not pay for the single query of a decoding step.
  if (device.fast_paths() && attention.queries.longest > 1) {
    cpu::attend(device, attention, attended);
    return attended;
  }
#endif
  portable::attend(device, attention, attended);
  return attended;
}

void attend_backward(const Device& device, const Attention& attention, const Attended& attended,
                     const Tensor& d_output, const AttentionGradients& gradients) {
#ifndef PROA_CUDA
  if (device.fast_paths())
    return cpu::attend_backward(device, attention, attended, d_output, gradients);
#endif
  portable::attend_backward(device, attention, attended, d_output, gradients);
}

}  // namespace proa
