#include "kernels/attention.hpp"

#include "kernels/attention_paths.hpp"
#include "kernels/profile.hpp"

namespace proa {
namespace {

/// Of one of the two forward products, in full, with every sequence's keys at the mean length.
Index product_flops(const Attention& attention) {
  return 2 * attention.q.size() * attention.k.rows() / attention.queries.count();
}

}  // namespace

Attended attend(const Device& device, const Attention& attention) {
  const Timed timed("attention: forward", computes(2 * product_flops(attention)));
  Attended attended{device.empty_like(attention.q),
                    device.empty(attention.q.rows(), attention.heads)};
#ifndef PROA_CUDA
  // The tiled kernel repacks the keys, which does not pay for the single query of a decoding step.
  if (device.fast_paths().attention && attention.queries.longest > 1) {
    cpu::attend(device, attention, attended);
    return attended;
  }
#endif
  portable::attend(device, attention, attended);
  return attended;
}

void attend_backward(const Device& device, const Attention& attention, const Attended& attended,
                     const Tensor& d_output, const AttentionGradients& gradients) {
  const Timed timed("attention: backward", computes(4 * product_flops(attention)));
#ifndef PROA_CUDA
  if (device.fast_paths().attention)
    return cpu::attend_backward(device, attention, attended, d_output, gradients);
#endif
  portable::attend_backward(device, attention, attended, d_output, gradients);
}

}  // namespace proa
