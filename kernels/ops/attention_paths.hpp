// The implementations behind `attend` and `attend_backward`.
#pragma once

#include "kernels/ops/attention.hpp"

namespace proa {

namespace portable {
void attend(const Device& device, const Attention& attention, const Attended& attended);
void attend_backward(const Device& device, const Attention& attention, const Attended& attended,
                     const Tensor& d_output, const AttentionGradients& gradients);
}  // namespace portable

namespace cpu {
/// The part of `attend` for one query a sequence, with no dropout.
void attend_single_queries(const Device& device, const Attention& attention,
                           const Attended& attended);
void attend(const Device& device, const Attention& attention, const Attended& attended);
void attend_backward(const Device& device, const Attention& attention, const Attended& attended,
                     const Tensor& d_output, const AttentionGradients& gradients);
}  // namespace cpu

namespace cuda {
/// False for code older than sm_80.
bool has_attention_kernels();
void attend(const Device& device, const Attention& attention, const Attended& attended);
void attend_backward(const Device& device, const Attention& attention, const Attended& attended,
                     const Tensor& d_output, const AttentionGradients& gradients);
}  // namespace cuda

}  // namespace proa
