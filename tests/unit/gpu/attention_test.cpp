// The CUDA attention kernels, emulated, against the portable ones.
#include "../attention_cases.hpp"
#include "emulated_gpu.hpp"
#include "kernels/cuda/attention/launch.hpp"

namespace proa::testing {
namespace {

Tensor poisoned_like(const Tensor& other) {
  Tensor result = device().empty_like(other);
  fill(device(), NAN, result);
  return result;
}

Attended emulate_forward(const Attention& a) {
  Attended attended{poisoned_like(a.q), poisoned_like(device().empty(a.q.rows(), a.heads))};
  cuda::launch_forward<EmulatedGpu>(device(), a, attended);
  return attended;
}

std::vector<Tensor> emulate(const Attention& a) {
  const Attended attended = emulate_forward(a);
  const AttentionGradients d{poisoned_like(a.q), poisoned_like(a.k), poisoned_like(a.v),
                             a.bias ? poisoned_like(a.bias) : Tensor()};
  cuda::launch_backward<EmulatedGpu>(device(), a, attended, output_gradient(a), d);
  return results_of(attended, d);
}

void expect_agreement(const Attention& a) {
  const std::vector<Tensor> actual = emulate(a),
                            expected = forward_and_backward(device().portable(), a);
  for (std::size_t i = 0; i < actual.size(); ++i) {
    const double rounding = a.q.type() == Element::bf16 ? 1e-2 : 2e-3;
    EXPECT_LT(relative_error(actual[i], expected[i]), i == 1 ? 1e-5 : rounding)
        << "result " << i << ", heads of " << a.head_size();
  }
}

TEST(EmulatedAttention, EqualsItsTwinWithBiasCausalityAndDropout) {
  const std::vector<Index> lengths{1, 7, 64, 513};
  for (const bool causal : {false, true}) {
    EmulatedGpu::warps_reversed = causal;
    expect_agreement(attention_for({lengths, lengths, 64, causal}, 0.25F, Element::bf16));
  }
}

// One long sequence would hide the errors of the others, which are measured against its largest.
TEST(EmulatedAttention, CoversEveryWidthAndOptionOnItsOwn) {
  for (const Index head_size : {8, 32, 40, 128}) {
    for (int options = 0; options < 8; ++options) {
      const bool causal = (options & 1) != 0;
      const std::vector<Index> queries{70 + 9 * options},
          keys{causal ? queries[0] : 135 - 19 * options};
      EmulatedGpu::warps_reversed = head_size > 32;
      Attention a = attention_for({queries, keys, head_size, causal}, (options & 2) != 0 ? 0.1F : 0,
                                  Element::f16);
      if ((options & 4) != 0) a.bias = {};
      expect_agreement(a);
    }
  }
}

TEST(EmulatedAttention, RepeatsItsBitsWhicheverWarpLeads) {
  const Attention a = attention_for({{130, 3}, {65, 200}, 24, false}, 0.1F, Element::bf16);
  EmulatedGpu::warps_reversed = false;
  const std::vector<Tensor> first = emulate(a);
  EmulatedGpu::warps_reversed = true;
  const std::vector<Tensor> second = emulate(a);
  for (std::size_t i = 0; i < first.size(); ++i) EXPECT_EQ(relative_error(first[i], second[i]), 0);
}

TEST(EmulatedAttention, TakesADecodingStepFromTheCache) {
  Attention a = attention_for({{1, 1}, {100, 100}, 16, true}, 0, Element::f16);
  a.queries.positions = device().upload(Tokens{70, 70}, 1);
  a.keys = key_sequences(device(), {{0, 71}, {100, 71}});
  EXPECT_LT(relative_error(emulate_forward(a).output, attend(device().portable(), a).output), 1e-3);
}

TEST(EmulatedGpu, CatchesTheFaultsThatItClaimsTo) {
  const auto fails = [](const std::function<void(void*)>& body, const char* fault) {
    return refuses<std::runtime_error>([&] { EmulatedGpu::run_blocks(1, 64, body); }, {fault});
  };
  const auto load_at = [](int offset) {
    return [=](void* shared) {
      std::uint32_t fragment[4];
      EmulatedGpu::load_matrices(static_cast<char*>(shared) + offset, fragment);
    };
  };
  const auto barrier_below = [](int thread) {
    return [=](void*) {
      if (EmulatedGpu::thread() < thread) EmulatedGpu::barrier();
    };
  };
  EXPECT_TRUE(fails(load_at(8), "misaligned"));
  EXPECT_TRUE(fails(load_at(64), "outside shared memory"));
  EXPECT_TRUE(fails(barrier_below(5), "diverged"));
  EXPECT_TRUE(fails(barrier_below(32), "missed a barrier"));
}

}  // namespace
}  // namespace proa::testing
